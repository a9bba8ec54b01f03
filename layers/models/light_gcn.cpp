#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models/light_gcn.h>

namespace edgefuse {
namespace {

Tensor rows_for(const Tensor& table, const Tensor& x) {
  if (!x.defined()) return table;
  if (x.dim() != 2 || x.size(1) != 1)
    fail("lightgcn takes one feature, which numbers the nodes, but gets {}: see with_id_features()",
         to_string(x.shape()));
  const Tensor number = maximum(x.flatten(), 0).to(DType::Int64);
  return where(
      x >= 0,
      gather(table, Relation(number, table.size(0), "lightgcn: the number of node {position}")), 0);
}

}  // namespace

void detail::check_light_gcn_options(int64_t in_channels, const ModelOptions& options) {
  if (in_channels != 1 || options.embeddings < 1)
    fail(
        "lightgcn is for links, and its one feature numbers the nodes: give --task link, or see "
        "with_id_features()");
  for (const auto& [name, is_set] : {std::pair{"heads", options.heads > 1 || options.out_heads > 1},
                                     {"dropout", options.dropout > 0 || options.input_dropout > 0},
                                     {"pooling", options.pooling.has_value()},
                                     {"norm", options.norm.has_value()},
                                     {"jumping knowledge", options.jk.has_value()},
                                     {"residual", options.residual},
                                     {"activation", options.activate_output},
                                     {"scale for its output", options.scale_output},
                                     {"sizes for its layers", !options.sizes.empty()}}) {
    if (is_set) fail("lightgcn has no {}", name);
  }
}

// Where each edge has its reverse, this counts it twice, and so do the degrees that it divides by.
Tensor detail::light_gcn(const Tensor& table, const Tensor& alpha, const Tensor& x,
                         const Graph& graph) {
  const Tensor degrees =
      degree(graph.targets(), table.dtype()) + degree(graph.sources(), table.dtype());
  const Tensor scale = rsqrt(maximum(degrees, 1)).unsqueeze(1);
  Tensor h = rows_for(table, x);
  Tensor out = h * alpha.select(0, 0);
  for (int64_t layer = 1; layer < alpha.size(0); ++layer) {
    const Tensor scaled = h * scale;
    h = (graph.aggregate(scaled) + segment_sum(graph.dst(scaled), graph.sources())) * scale;
    out = out + h * alpha.select(0, layer);
  }
  return out;
}

}  // namespace edgefuse
