#include <algorithm>
#include <set>
#include <utility>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// It depends on the rows alone, so that all the partial results of a kernel have as many.
int64_t parts_for(const Size& count, const Target& target) {
  const int64_t rows = count.expected();
  if (!target.gpu) return std::min<int64_t>(1024, ceil_div(rows, 128));
  // As many blocks as the GPU holds at once; and for many rows, more, which even out skewed
  // degrees.
  const int64_t most = target.resident_threads / kBlockThreads;
  const int64_t parts = std::min(ceil_div(rows, 8), std::clamp(rows / 128, most * 3 / 8, most));
  // Rows that vary may be few only at first, or each take a whole block, as a batch's graphs do.
  return count.varies() ? std::max(parts, most / 8) : parts;
}

// The latest reduction that groups these rows, if they are edges and not nodes.
const Node* sweep_over(const Dataflow& flow, const Size& rows) {
  const Node* latest = nullptr;
  for (const Node& node : flow.nodes) {
    if (!node.is(prim::kSegment) ||
        flow[node.inputs[0]].rows().expected() <= node.rows().expected())
      continue;
    if (node.rows() == rows) return nullptr;
    if (flow[node.inputs[0]].rows() == rows) latest = &node;
  }
  return latest;
}

// Whether the terms are computed from a matmul's result on the same rows, which a sweep would have
// to read once more.
bool follows_a_matmul(const Dataflow& flow, Value terms) {
  std::set<Value> seen;
  for (std::vector<Value> pending{terms}; !pending.empty();) {
    const Node& node = flow[pending.back()];
    pending.pop_back();
    if (node.multiplies_matrices()) return true;
    if (node.kind() != Kind::Pointwise && !is_view(node.kind())) continue;
    for (const Value input : node.inputs) {
      if (flow[input].numel() == flow[terms].numel() && seen.insert(input).second)
        pending.push_back(input);
    }
  }
  return false;
}

Value in_parts(Builder& builder, Value terms, Reducer reducer, const Target& target) {
  TensorType type = builder.flow[terms].type;
  if (const Size rows = type.shape.front(); rows.varies() || rows.fixed() > kSumChunk) {
    type.shape.front() = parts_for(rows, target);
    terms = builder.add(
        {&ir::kPartial, {terms}, {.segments = type.shape.front(), .reducer = reducer}, type});
  }
  return builder.value_of(apply(prim::kReduce, {builder.handle(terms)}, {.reducer = reducer}));
}

// The least row that equals the extreme. Both reductions read one stored copy of the terms, since
// two kernels might round them differently.
Value position_in_parts(Builder& builder, Value terms, Reducer reducer, const Target& target) {
  const bool unfused = std::exchange(builder.origin.unfused, true);
  const Tensor x = builder.handle(terms).clone();
  builder.origin.unfused = unfused;
  const Reducer plain = reducer == Reducer::ArgMax ? Reducer::Max : Reducer::Min;
  const Tensor extreme = builder.handle(in_parts(builder, builder.value_of(x), plain, target));
  const Tensor rows = where(eq(x, extreme) | ne(x, x), positions_along(x, 0), INT32_MAX);
  return in_parts(builder, builder.value_of(rows), Reducer::Min, target);
}

}  // namespace

Dataflow split_row_reductions(const Dataflow& flow, const Target& target) {
  return rewrite(flow, [&](Builder& builder, Node node) {
    if (!node.is(prim::kReduce) || node.attributes.dim != 0) return builder.add(std::move(node));
    const Reducer reducer = node.attributes.reducer;
    Value terms = node.inputs[0];
    const Size rows = builder.flow[terms].rows();
    if (gives_position(reducer)) {
      return rows.varies() ? position_in_parts(builder, terms, reducer, target)
                           : builder.add(std::move(node));
    }
    const Node* sweep = sweep_over(builder.flow, rows);
    if (sweep != nullptr && reducer == Reducer::Sum && node.numel().fixed() > 1 &&
        !node.origin.unfused && !follows_a_matmul(builder.flow, terms)) {
      terms = builder.value_of(apply(prim::kSegment, builder.handles({terms, sweep->inputs[1]}),
                                     {.segments = sweep->rows()}));
    }
    return in_parts(builder, terms, reducer, target);
  });
}

}  // namespace edgefuse::detail
