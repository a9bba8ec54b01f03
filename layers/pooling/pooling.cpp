#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/mlp.h>
#include <edgefuse/layers/pooling/pooling.h>

namespace edgefuse {
namespace {

Tensor pool_nodes(const Tensor& x, const Membership& batch, Aggregation aggregation) {
  if (x.dim() <= 2) return batch.reduce(x, aggregation);
  const Tensor pooled = batch.reduce(x.transpose(0, -2), aggregation).transpose(0, -2);
  return batch.defined() ? pooled : pooled.squeeze(-2);
}

}  // namespace

Tensor global_add_pool(const Tensor& x, const Membership& batch) {
  return pool_nodes(x, batch, Aggregation::Sum);
}

Tensor global_mean_pool(const Tensor& x, const Membership& batch) {
  return pool_nodes(x, batch, Aggregation::Mean);
}

Tensor global_max_pool(const Tensor& x, const Membership& batch) {
  return pool_nodes(x, batch, Aggregation::Max);
}

AttentionalAggregation::AttentionalAggregation(std::unique_ptr<Module> gate_nn,
                                               std::unique_ptr<Module> nn) {
  // PyG names an MLP apart.
  const auto adopt = [&](const std::string& prefix, std::unique_ptr<Module> network) {
    const std::string name = prefix + (dynamic_cast<MLP*>(network.get()) != nullptr ? "mlp" : "nn");
    return &child(name, std::move(network));
  };
  gate_ = adopt("gate_", std::move(gate_nn));
  if (nn) nn_ = adopt("", std::move(nn));
}

Tensor AttentionalAggregation::forward(const Tensor& x, const Membership& batch) {
  detail::check_features("AttentionalAggregation", x, 0);
  const Tensor alpha = batch.softmax((*gate_)(x, batch));
  return batch.sum(alpha * (nn_ != nullptr ? (*nn_)(x, batch) : x));
}

Set2Set::Set2Set(int64_t in_channels, int64_t processing_steps, int64_t num_layers)
    : channels_(in_channels),
      steps_(detail::at_least(1, processing_steps, "Set2Set: processing_steps")),
      lstm_(child<LSTM>("lstm", 2 * in_channels, in_channels,
                        RecurrentOptions{.num_layers = num_layers, .batch_first = true})) {}

Tensor Set2Set::forward(const Tensor& x, const Membership& batch) {
  detail::check_features("Set2Set", x, channels_);
  Tensor q_star = zero_rows(batch.sum(x.slice(1, 0, 1)), 2 * channels_);
  RecurrentState state;
  for (int64_t step = 0; step < steps_; ++step) {
    state = lstm_.run(q_star.unsqueeze(1), state).state;
    const Tensor q = state.hidden.back();
    const Tensor alpha = batch.softmax((x * batch.spread(q)).sum(1));
    q_star = cat({q, batch.sum(alpha.unsqueeze(1) * x)}, 1);
  }
  return q_star;
}

}  // namespace edgefuse
