#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models/light_gcn.h>
#include <edgefuse/layers/models/model_traits.h>

namespace edgefuse {
namespace {

Tensor rows_for(const Tensor& table, const Tensor& x, bool are_few) {
  if (!x.defined()) return table;
  if (x.dim() != 2 || x.size(1) != 1)
    fail("lightgcn takes one feature, which numbers the nodes, but gets {}: see with_id_features()",
         to_string(x.shape()));
  const Tensor number = maximum(x.flatten(), 0).to(DType::Int64);
  const Relation rows(number, table.size(0), "lightgcn: the number of node {position}");
  return where(x >= 0, are_few ? detail::lookup(table, rows) : gather(table, rows), 0);
}

Tensor over_all_layers(Tensor h, const Tensor& alpha,
                       const std::function<Tensor(const Tensor&)>& layer) {
  Tensor out = h * alpha.select(0, 0);
  for (int64_t i = 1; i < alpha.size(0); ++i) {
    h = layer(h);
    out = out + h * alpha.select(0, i);
  }
  return out;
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
  return over_all_layers(rows_for(table, x, false), alpha, [&](const Tensor& h) {
    const Tensor scaled = h * scale;
    return (graph.aggregate(scaled) + segment_sum(graph.dst(scaled), graph.sources())) * scale;
  });
}

Tensor detail::HopByHop::light_gcn(const ConvStack& model, const Tensor& x, const Edges& edges) {
  return over_all_layers(rows_for(model.embedding_, x, true), model.alpha_,
                         [&](const Tensor& h) { return edges.graph.aggregate(h, edges.values); });
}

}  // namespace edgefuse
