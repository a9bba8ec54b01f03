#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/pooling/jumping_knowledge.h>

namespace edgefuse {

std::string to_string(Jump mode) {
  constexpr const char* kNames[] = {"cat", "max", "lstm", "last"};
  return kNames[static_cast<size_t>(mode)];
}

JumpingKnowledge::JumpingKnowledge(Jump mode, int64_t channels, int64_t num_layers) : mode_(mode) {
  if (mode != Jump::LSTM) return;
  const int64_t hidden = detail::at_least(1, channels, "JumpingKnowledge: channels") *
                         detail::at_least(1, num_layers, "JumpingKnowledge: num_layers") / 2;
  lstm_ = &child<LSTM>("lstm", channels, hidden,
                       RecurrentOptions{.batch_first = true, .bidirectional = true});
  att_ = &child<Linear>("att", 2 * hidden, 1);
}

Tensor JumpingKnowledge::operator()(const std::vector<Tensor>& layers) {
  const Scope scope(*this);
  if (layers.empty()) fail("JumpingKnowledge: it was given no layers");
  if (mode_ == Jump::Last) return scope.output(layers.back());
  if (mode_ == Jump::Cat) return scope.output(cat(layers, -1));
  const Tensor x = stack(layers, 1);
  return scope.output(mode_ == Jump::Max ? x.max(1)
                                         : (softmax((*att_)((*lstm_)(x)), 1) * x).sum(1));
}

}  // namespace edgefuse
