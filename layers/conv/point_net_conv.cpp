
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/conv/point_net_conv.h>
#include <edgefuse/layers/edges/self_loops.h>

namespace edgefuse {

PointNetConv::PointNetConv(std::unique_ptr<Module> local_nn, std::unique_ptr<Module> global_nn,
                           const PointNetConvOptions& options)
    : options_(options),
      local_nn_(local_nn ? &child("local_nn", std::move(local_nn)) : nullptr),
      global_nn_(global_nn ? &child("global_nn", std::move(global_nn)) : nullptr) {}

Tensor PointNetConv::operator()(const Tensor& x, const NodeFeatures& pos, const Graph& graph) {
  const Scope scope(*this);
  ConvInputs{.layer = "PointNetConv", .needs_targets = true}.check(pos, graph, {});
  const Graph edges =
      options_.add_self_loops ? detail::with_new_self_loops({graph}, 1.0).graph : graph;
  Tensor m = edges.src(pos.source) - edges.dst(pos.target);
  if (x.defined()) m = cat({edges.src(x), m}, 1);
  const Tensor out = edges.reduce(local_nn_ != nullptr ? (*local_nn_)(m) : m, options_.aggr);
  return scope.output(global_nn_ != nullptr ? (*global_nn_)(out) : out);
}

}  // namespace edgefuse
