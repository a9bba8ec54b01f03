#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/spectral/gcn_conv.h>
#include <edgefuse/layers/spectral/sg_conv.h>

namespace edgefuse {

SGConv::SGConv(int64_t in_channels, int64_t out_channels, const SGConvOptions& options)
    : Conv({.layer = "SGConv",
            .channels = in_channels,
            .edges = EdgeInput::Weight,
            .bipartite = false}),
      options_(options),
      lin_(child<Linear>("lin", in_channels, out_channels, LinearOptions{.bias = options.bias})) {
  detail::at_least(0, options.hops, "SGConv: hops");
}

Tensor SGConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  Tensor h = x.source;
  const Edges a = gcn_norm({graph, weight}, {.add_self_loops = options_.add_self_loops}, h.dtype());
  for (int64_t hop = 0; hop < options_.hops; ++hop) h = a.graph.aggregate(h, a.values);
  return lin_(h);
}

}  // namespace edgefuse
