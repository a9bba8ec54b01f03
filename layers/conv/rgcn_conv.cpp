#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/rgcn_conv.h>

namespace edgefuse {
namespace {

// For each edge, how many of its type reach its target. Taking a few types at a time bounds eager
// mode's temporaries.
Tensor counts_alike(const Graph& graph, const Tensor& type, int64_t types) {
  constexpr int64_t kTypesAtOnce = 32;
  Tensor counts;
  for (int64_t first = 0; first < types; first += kTypesAtOnce) {
    const Tensor some = arange(std::min(first + kTypesAtOnce, types), type.device());
    const Tensor is_type =
        eq(type.unsqueeze(1), first > 0 ? some.slice(0, first, some.numel()) : some);
    const Tensor own = where(is_type, graph.dst(graph.sum(is_type.to(DType::Int32))), 0).sum(1);
    counts = counts.defined() ? counts + own : own;
  }
  return counts.unsqueeze(1);
}

}  // namespace

RGCNConv::RGCNConv(InChannels in_channels, int64_t out_channels, int64_t num_relations,
                   const RGCNConvOptions& options)
    : Conv({"RGCNConv", in_channels, EdgeInput::Type}),
      num_relations_(detail::at_least(1, num_relations, "RGCNConv: num_relations")),
      options_(options) {
  const int64_t inputs = detail::at_least(1, in_channels.source, "RGCNConv: in_channels");
  const int64_t bases = detail::at_least(0, options.num_bases, "RGCNConv: num_bases");
  const int64_t blocks = detail::at_least(0, options.num_blocks, "RGCNConv: num_blocks");
  detail::at_least(1, out_channels, "RGCNConv: out_channels");
  if (bases > 0 && blocks > 0) fail("RGCNConv: it takes bases or blocks, not both");
  if (blocks > 0 && (inputs % blocks != 0 || out_channels % blocks != 0))
    fail("RGCNConv: {} blocks cannot share {} inputs and {} outputs", blocks, inputs, out_channels);
  if (options.aggr != Aggregation::Mean && options.aggr != Aggregation::Sum)
    fail("RGCNConv: aggr must be the mean or the sum");

  weight_ = parameter(
      "weight", blocks > 0 ? glorot({num_relations, blocks, inputs / blocks, out_channels / blocks})
                           : glorot({bases > 0 ? bases : num_relations, inputs, out_channels}));
  if (bases > 0) comp_ = parameter("comp", glorot({num_relations, bases}));
  if (options.root_weight) root_ = parameter("root", glorot({in_channels.target, out_channels}));
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor RGCNConv::matrices() const {
  if (comp_.defined())
    return matmul(comp_, weight_.flatten(1)).unflatten(1, {weight_.size(1), weight_.size(2)});
  const int64_t blocks = options_.num_blocks;
  if (blocks == 0) return weight_;
  const Tensor block = arange(blocks, weight_.device());
  const Tensor on_diagonal = eq(block.reshape({blocks, 1, 1, 1}), block.unsqueeze(1));
  return where(on_diagonal, weight_.unsqueeze(3), 0)
      .reshape({num_relations_, blocks * weight_.size(2), -1});
}

Tensor RGCNConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_type) {
  const Relation types(edge_type, num_relations_, "RGCNConv: the type of edge {position}");
  Tensor messages = grouped_matmul(graph.src(x.source), matrices(), types);
  if (options_.aggr == Aggregation::Mean)
    messages = messages / counts_alike(graph, types.index(), num_relations_);
  Tensor out = graph.sum(messages);
  if (root_.defined() && x.target.defined()) out = out + matmul(x.target, root_);
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
