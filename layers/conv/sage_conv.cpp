#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/sage_conv.h>

namespace edgefuse {
namespace {

Tensor unit_rows(const Tensor& x) {
  // The floor goes under the root, so that a row of zeros has a finite gradient.
  constexpr double kLeastLength = 1e-12;
  return x / sqrt(maximum((x * x).sum(1), kLeastLength * kLeastLength)).unsqueeze(1);
}

}  // namespace

SAGEConv::SAGEConv(InChannels in_channels, int64_t out_channels, const SAGEConvOptions& options)
    : Conv({"SAGEConv", in_channels}), options_(options) {
  if (options.project) lin_ = &child<Linear>("lin", in_channels.source, in_channels.source);
  lin_l_ = &child<Linear>("lin_l", in_channels.source, out_channels,
                          LinearOptions{.bias = options.bias});
  if (options.root_weight) {
    lin_r_ =
        &child<Linear>("lin_r", in_channels.target, out_channels, LinearOptions{.bias = false});
  }
}

Tensor SAGEConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) {
  const Tensor h = options_.project ? relu((*lin_)(x.source)) : x.source;
  Tensor out = (*lin_l_)(graph.reduce(graph.src(h), options_.aggr));
  if (options_.root_weight && x.target.defined()) out = out + (*lin_r_)(x.target);
  return options_.normalize ? unit_rows(out) : out;
}

}  // namespace edgefuse
