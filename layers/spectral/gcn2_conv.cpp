#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/spectral/gcn2_conv.h>
#include <edgefuse/layers/spectral/gcn_conv.h>

namespace edgefuse {

GCN2Conv::GCN2Conv(int64_t channels, double alpha, const GCN2ConvOptions& options)
    : inputs_{.layer = "GCN2Conv",
              .channels = detail::at_least(1, channels, "GCN2Conv: channels"),
              .edges = EdgeInput::Weight,
              .bipartite = false},
      alpha_(detail::probability(alpha, "GCN2Conv: alpha")),
      options_(options),
      weight1_(parameter("weight1", glorot({channels, channels}))) {
  if (!options.shared_weights) weight2_ = parameter("weight2", glorot({channels, channels}));
  if (options.theta == 0 && options.layer == 0) return;
  if (!(options.theta > 0) || options.layer < 1)
    fail("GCN2Conv: theta and layer must both be positive, not {} and {}", options.theta,
         options.layer);
  beta_ = std::log(options.theta / static_cast<double>(options.layer) + 1);
}

Tensor GCN2Conv::operator()(const Tensor& x, const Tensor& x_0, const Graph& graph,
                            const Tensor& edge_weight) {
  const Scope scope(*this);
  inputs_.check(x_0, graph, {});
  Edges a{graph, inputs_.check(x, graph, edge_weight)};
  if (options_.normalize) a = gcn_norm(a, {.add_self_loops = options_.add_self_loops}, x.dtype());
  const auto mapped = [&](const Tensor& h, const Tensor& weight) {
    return (1 - beta_) * h + beta_ * matmul(h, weight);
  };

  const Tensor smoothed = (1 - alpha_) * a.graph.aggregate(x, a.values), initial = alpha_ * x_0;
  return scope.output(options_.shared_weights
                          ? mapped(smoothed + initial, weight1_)
                          : mapped(smoothed, weight1_) + mapped(initial, weight2_));
}

}  // namespace edgefuse
