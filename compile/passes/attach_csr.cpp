#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/attach_csr.h>

namespace edgefuse::detail {
namespace {

// Those of a neighbour list whose targets are the index, or whose sources are and come both ways.
std::optional<Value> sorted_targets_for(const Dataflow& flow, Value index, const Size& segments) {
  constexpr int64_t kMostNeighbours = 256;  // The work for sources grows with their square.
  const bool are_targets = flow[index].is(prim::kOtherResult);
  const Value list = are_targets ? flow[index].inputs[0] : index;
  if (!flow[list].is(prim::kNeighbors) || flow[flow[list].inputs[0]].rows() != segments)
    return std::nullopt;
  if (are_targets) return index;
  const int64_t most = flow[list].attributes.most_neighbors;
  if ((most > 0 && most < INT32_MAX) ||
      flow[list].rows().expected() > kMostNeighbours * segments.expected())
    return std::nullopt;
  for (Value value = list; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (node.is(prim::kOtherResult) && node.inputs[0] == list && node.attributes.result == 1)
      return value;
  }
  return std::nullopt;
}

Csr find_csr(Builder& builder, Value index, const Size& segments) {
  const Dataflow& flow = builder.flow;
  if (const std::optional<Value> targets = sorted_targets_for(flow, index, segments)) {
    const Inputs made =
        apply_all(prim::kCsr, builder.handles({index, *targets}), {.segments = segments});
    return {made[CsrPermutation], made[CsrRowPointers]};
  }
  return csr_of(flow.is_constant(index) && !segments.varies() ? flow.source_of(index)->tensor
                                                              : builder.handle(index),
                segments);
}

}  // namespace

Dataflow attach_csr(const Dataflow& flow) {
  std::map<std::pair<Value, std::string>, Csr> csrs;
  return rewrite(flow, [&](Builder& builder, Node node) {
    if (node.is(prim::kSegment)) {
      Csr& csr = csrs[{node.inputs[SegmentIndex], node.rows().name()}];
      if (!csr.permutation.defined())
        csr = find_csr(builder, node.inputs[SegmentIndex], node.rows());
      node.inputs.push_back(builder.value_of(csr.permutation));
      node.inputs.push_back(builder.value_of(csr.row_pointers));
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
