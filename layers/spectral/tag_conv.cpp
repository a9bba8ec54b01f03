
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/spectral/gcn_conv.h>
#include <edgefuse/layers/spectral/tag_conv.h>

namespace edgefuse {

TAGConv::TAGConv(int64_t in_channels, int64_t out_channels, const TAGConvOptions& options)
    : Conv({.layer = "TAGConv",
            .channels = in_channels,
            .edges = EdgeInput::Weight,
            .bipartite = false}),
      normalize_(options.normalize) {
  for (int64_t hop = 0; hop <= detail::at_least(0, options.hops, "TAGConv: hops"); ++hop)
    lins_.push_back(&child<Linear>("lins." + std::to_string(hop), in_channels, out_channels,
                                   LinearOptions{.bias = false}));
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor TAGConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  const Edges a = gcn_norm({graph, weight}, {.add_self_loops = false, .normalize = normalize_},
                           x.source.dtype());
  Tensor h = x.source, out = (*lins_[0])(h);
  for (size_t hop = 1; hop < lins_.size(); ++hop) {
    h = a.graph.aggregate(h, a.values);
    out = out + (*lins_[hop])(h);
  }
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
