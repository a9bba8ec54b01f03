
#include <edgefuse/layers/spectral/gcn_conv.h>
#include <edgefuse/layers/spectral/lg_conv.h>

namespace edgefuse {

LGConv::LGConv(bool normalize)
    : Conv({.layer = "LGConv", .edges = EdgeInput::Weight, .bipartite = false}),
      normalize_(normalize) {}

Tensor LGConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  const Edges a = gcn_norm({graph, weight}, {.add_self_loops = false, .normalize = normalize_},
                           x.source.dtype());
  return a.graph.aggregate(x.source, a.values);
}

}  // namespace edgefuse
