#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/res_gated_graph_conv.h>

namespace edgefuse {

ResGatedGraphConv::ResGatedGraphConv(InChannels in_channels, int64_t out_channels,
                                     const ResGatedGraphConvOptions& options)
    : Conv({.layer = "ResGatedGraphConv",
            .channels = in_channels,
            .edges = options.edge_dim > 0 ? EdgeInput::Features : EdgeInput::Nothing,
            .edge_dim = options.edge_dim,
            .needs_targets = true}),
      act_(options.act),
      lin_key_(child<Linear>("lin_key", in_channels.target + options.edge_dim, out_channels)),
      lin_query_(child<Linear>("lin_query", in_channels.source + options.edge_dim, out_channels)),
      lin_value_(child<Linear>("lin_value", in_channels.source + options.edge_dim, out_channels)) {
  if (options.root_weight)
    lin_skip_ =
        &child<Linear>("lin_skip", in_channels.target, out_channels, LinearOptions{.bias = false});
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor ResGatedGraphConv::compute(const NodeFeatures& x, const Graph& graph,
                                  const Tensor& edge_attr) {
  const auto with_edge = [&](const Tensor& end) {
    return edge_attr.defined() ? cat({end, edge_attr}, 1) : end;
  };
  const Tensor x_i = with_edge(graph.dst(x.target)), x_j = with_edge(graph.src(x.source));
  const Tensor gate = activate(lin_key_(x_i) + lin_query_(x_j), act_);
  Tensor out = graph.sum(gate * lin_value_(x_j));
  if (lin_skip_ != nullptr) out = out + (*lin_skip_)(x.target);
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
