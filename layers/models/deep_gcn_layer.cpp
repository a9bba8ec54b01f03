
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/models/deep_gcn_layer.h>

namespace edgefuse {

DeepGCNLayer::DeepGCNLayer(std::unique_ptr<Module> conv, std::unique_ptr<Module> norm,
                           const DeepGCNLayerOptions& options)
    : options_(options),
      conv_(child("conv", std::move(conv))),
      norm_(norm ? &child("norm", std::move(norm)) : nullptr) {
  detail::probability(options.dropout, "DeepGCNLayer: dropout");
}

Tensor DeepGCNLayer::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                             const Tensor& edge_attr, const Membership& batch) {
  const auto convolved = [&](const Tensor& h) {
    return conv_(h, graph, edge_weight, edge_attr, batch);
  };
  const auto dropped = [&](const Tensor& h) { return dropout(h, options_.dropout, training()); };
  const auto activated = [&](Tensor h) {
    if (norm_ != nullptr) h = (*norm_)(h, batch);
    return options_.act ? activate(h, *options_.act) : h;
  };
  if (options_.block == Block::ResPlus) return x + convolved(dropped(activated(x)));
  const Tensor h = activated(convolved(x));
  if (options_.block == Block::Plain) return dropped(h);
  return dropped(options_.block == Block::Res ? x + h : cat({x, h}, -1));
}

}  // namespace edgefuse
