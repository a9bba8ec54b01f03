#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/edge_conv.h>

namespace edgefuse {

EdgeConv::EdgeConv(std::unique_ptr<Module> nn, const EdgeConvOptions& options)
    : Conv({.layer = "EdgeConv", .needs_targets = true}),
      aggr_(options.aggr),
      nn_(child("nn", std::move(nn))) {}

Tensor EdgeConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) {
  const Tensor x_i = graph.dst(x.target), x_j = graph.src(x.source);
  return graph.reduce(nn_(cat({x_i, x_j - x_i}, 1)), aggr_);
}

}  // namespace edgefuse
