#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/graph_conv.h>

namespace edgefuse {

GraphConv::GraphConv(InChannels in_channels, int64_t out_channels, const GraphConvOptions& options)
    : Conv({"GraphConv", in_channels, EdgeInput::Weight}),
      aggr_(options.aggr),
      lin_rel_(child<Linear>("lin_rel", in_channels.source, out_channels,
                             LinearOptions{.bias = options.bias})),
      lin_root_(child<Linear>("lin_root", in_channels.target, out_channels,
                              LinearOptions{.bias = false})) {}

Tensor GraphConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  const Tensor x_j = graph.src(x.source);
  const Tensor out =
      lin_rel_(graph.reduce(weight.defined() ? weight.unsqueeze(1) * x_j : x_j, aggr_));
  return x.target.defined() ? out + lin_root_(x.target) : out;
}

}  // namespace edgefuse
