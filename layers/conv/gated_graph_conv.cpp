#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/gated_graph_conv.h>

namespace edgefuse {

GatedGraphConv::GatedGraphConv(int64_t out_channels, int64_t num_layers,
                               const GatedGraphConvOptions& options)
    : Conv({.layer = "GatedGraphConv", .edges = EdgeInput::Weight, .bipartite = false}),
      aggr_(options.aggr),
      rnn_(child<GRUCell>("rnn", out_channels, out_channels, options.bias)) {
  const Shape shape{detail::at_least(1, num_layers, "GatedGraphConv: num_layers"), out_channels,
                    out_channels};
  weight_ = parameter("weight", uniform(shape, 1 / std::sqrt(out_channels)));
}

Tensor GatedGraphConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) {
  Tensor h = x.source;
  const int64_t missing = weight_.size(1) - h.size(1);
  if (missing < 0)
    fail("GatedGraphConv: {} features are more than its {} channels", h.size(1), weight_.size(1));
  if (missing > 0) h = cat({h, zero_rows(h, missing)}, 1);
  for (int64_t round = 0; round < weight_.size(0); ++round) {
    const Tensor m = graph.src(matmul(h, weight_.select(0, round)));
    h = rnn_(graph.reduce(weight.defined() ? weight.unsqueeze(1) * m : m, aggr_), h);
  }
  return h;
}

}  // namespace edgefuse
