#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/spectral/appnp.h>
#include <edgefuse/layers/spectral/gcn_conv.h>

namespace edgefuse {

APPNP::APPNP(int64_t hops, double alpha, const APPNPOptions& options)
    : Conv({.layer = "APPNP", .edges = EdgeInput::Weight, .bipartite = false}),
      hops_(detail::at_least(0, hops, "APPNP: hops")),
      alpha_(detail::probability(alpha, "APPNP: alpha")),
      options_(options) {
  detail::probability(options.dropout, "APPNP: dropout");
}

Tensor APPNP::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  Tensor z = x.source;
  Edges a{graph, weight};
  if (options_.normalize) a = gcn_norm(a, {.add_self_loops = options_.add_self_loops}, z.dtype());
  if (!a.values.defined()) a.values = full_like(graph.targets().index().to(z.dtype()), 1);
  for (int64_t hop = 0; hop < hops_; ++hop) {
    a.values = dropout(a.values, options_.dropout, training());
    z = (1 - alpha_) * a.graph.aggregate(z, a.values) + alpha_ * x.source;
  }
  return z;
}

}  // namespace edgefuse
