#include <algorithm>
#include <utility>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/autograd/undo_writes.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensor(const Tensors&)>;

/// Turns the generator back for a scope.
class Redraw {
 public:
  explicit Redraw(uint64_t counter) : now_(std::exchange(detail::random_counter(), counter)) {}
  Redraw(const Redraw&) = delete;
  Redraw& operator=(const Redraw&) = delete;
  ~Redraw() { detail::random_counter() = now_; }

 private:
  uint64_t now_;
};

}  // namespace

Tensor recompute(const Function& function, const Tensors& inputs) {
  if (auto* tracer = detail::active_tracer())
    return tracer->recomputed([&] { return function(inputs); });
  const uint64_t counter = detail::random_counter();
  const detail::TapeSection first_run;
  Tensor recorded = function(inputs);
  if (!first_run.made(recorded)) return recorded;
  // The history shows what needs a gradient, a layer's parameters too. One node then replaces it.
  const Tensors sources = first_run.inputs_of(recorded);
  for (const Tensor& source : sources) {
    const auto is_it = [&](const Tensor& input) { return detail::same_handle(input, source); };
    if (source.impl().lookup && std::ranges::none_of(inputs, is_it))
      fail("recompute: look up the rows of a sparse embedding outside, and give them as an input");
  }
  Tensor result = detail::alias(recorded);
  const auto node = detail::record_node("recompute", sources, {result});
  node->watch(inputs);
  node->watch(sources);
  node->backward = [=](const auto& /*self*/, const Tensors& grads, const auto& /*needed*/) {
    const bool keeps_history = grad_enabled();
    const GradMode recording(true);
    const Redraw as_then(counter);
    const detail::UndoWrites already_written;
    const detail::TapeSection second_run;
    return second_run.gradients(function(inputs), grads[0], sources, keeps_history);
  };
  return result;
}

}  // namespace edgefuse
