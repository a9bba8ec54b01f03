#include <algorithm>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

// It depends on the rows alone, so that all the partial results of a kernel have as many.
int64_t parts_for(int64_t rows, const Target& target) {
  if (!target.gpu) return std::min<int64_t>(1024, ceil_div(rows, 128));
  // As many blocks as the GPU holds at once, given a fused kernel's usual registers.
  return std::min(target.resident_threads / (2 * kBlockThreads), ceil_div(rows, 16));
}

// The latest reduction that groups these rows, if they are edges and not nodes.
const Node* sweep_over(const Dataflow& flow, int64_t rows) {
  const Node* latest = nullptr;
  for (const Node& node : flow.nodes) {
    if (!node.is(prim::segment) || flow[node.inputs[0]].rows() <= node.rows()) continue;
    if (node.rows() == rows) return nullptr;
    if (flow[node.inputs[0]].rows() == rows) latest = &node;
  }
  return latest;
}

}  // namespace

Dataflow split_row_reductions(const Dataflow& flow, const Target& target) {
  return rewrite(flow, [&](Builder& builder, Node node) {
    const Reducer reducer = node.attributes.reducer;
    if (!node.is(prim::reduce) || node.attributes.dim != 0 || gives_position(reducer)) {
      return builder.add(std::move(node));
    }
    Value& terms = node.inputs[0];
    const Node* sweep = sweep_over(builder.flow, builder.flow[terms].rows());
    if (sweep != nullptr && reducer == Reducer::Sum && node.numel() > 1 && !node.origin.unfused) {
      terms = builder.value_of(apply(prim::segment, builder.handles({terms, sweep->inputs[1]}),
                                     {.size = sweep->rows()}));
    }
    if (const int64_t rows = builder.flow[terms].rows(); rows > kSumChunk) {
      TensorType type = builder.flow[terms].type;
      type.shape.front() = parts_for(builder.flow.expected(rows), target);
      terms = builder.add(
          {&ir::partial, {terms}, {.size = type.shape.front(), .reducer = reducer}, type});
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
