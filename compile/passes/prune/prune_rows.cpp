#include <algorithm>

#include <edgefuse/compile/analysis/by_row.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/prune/prune_rows.h>
#include <edgefuse/compile/passes/prune/row_sets.h>

namespace edgefuse::detail {
namespace {

// If more than this share of the nodes is needed, pruning is not worth its copies of the graph.
constexpr double kLargestShare = 0.75;

class Pruner {
 public:
  Pruner(const Dataflow& flow, Assumptions& assumptions)
      : flow_(flow), assumptions_(assumptions), sets_(flow, assumptions), rows_(flow.size()) {}

  std::optional<Dataflow> run() {
    for (const Value root : flow_.roots()) demand(root, nullptr);
    for (Value value = flow_.size() - 1; value >= 0; --value) pass_demand_on(value);
    for (Value value = 0; value < flow_.size(); ++value) widen(value);
    const auto is_partial = [](std::optional<RowSet> rows) {
      return rows.value_or(nullptr) != nullptr;
    };
    if (std::ranges::none_of(rows_, is_partial)) return std::nullopt;
    return replace(flow_, [&](Value value, const Rebuilt& now) { return rebuild(value, now); });
  }

 private:
  RowSet rows_of(Value value) const { return rows_[value].value_or(nullptr); }

  bool is_prunable(Value value) const {
    const Node& node = flow_[value];
    if (node.rows().varies() || (node.rows().fixed() < 2 && !node.is(prim::kGather))) return false;
    // Fewer rows of an input would only be a copy.
    if (node.is(prim::kDetach)) return is_prunable(node.inputs[0]);
    if (!follows_a_relation(node)) return works_by_row(flow_, node);
    return flow_[node.inputs[1]].rows() != 0 && assumptions_.could_fix(flow_, node.inputs[1]) &&
           !flow_[node.inputs[0]].rows().varies() && !node.attributes.segments.varies();
  }

  void demand(Value value, RowSet rows) {
    if (!is_prunable(value)) rows = nullptr;
    rows_[value] = sets_.unite(rows_[value].value_or(rows), rows, flow_[value].rows().expected());
  }

  RowSet gathered_by(const Node& gather, RowSet rows) {
    const Value index = gather.inputs[1];
    const int64_t count = flow_[gather.inputs[0]].rows().fixed();
    if (rows == nullptr && gather.rows().fixed() >= count) return nullptr;
    if (const std::optional<RowSet> origin = sets_.origin_of(index, rows)) return *origin;
    const RowSet read = sets_.segments_of(index, rows, count);
    return read == nullptr ||
                   static_cast<double>(read->size()) > kLargestShare * static_cast<double>(count)
               ? nullptr
               : read;
  }

  RowSet segments_of(const Node& softmax, RowSet rows) {
    return rows == nullptr
               ? nullptr
               : sets_.segments_of(softmax.inputs[1], rows, softmax.attributes.segments.fixed());
  }

  void pass_demand_on(Value value) {
    const Node& node = flow_[value];
    const RowSet rows = rows_of(value);
    if (!is_prunable(value)) {
      for (const Value input : node.inputs) demand(input, nullptr);
    } else if (node.is(prim::kGather)) {
      if (is_prunable(node.inputs[0])) demand(node.inputs[0], gathered_by(node, rows));
    } else if (node.is(prim::kSegment)) {
      demand(node.inputs[0], sets_.elements_in(node.inputs[1], rows));
    } else if (node.is(prim::kSegmentSoftmax)) {
      rows_[value] = sets_.elements_in(node.inputs[1], segments_of(node, rows));
      demand(node.inputs[0], rows_of(value));
    } else {
      for (size_t i = 0; i < node.inputs.size(); ++i)
        demand(node.inputs[i], shares_rows(flow_, node, i) ? rows : nullptr);
    }
  }

  // A cheap op takes the rows that its operands have anyway, and can then join their kernel.
  void widen(Value value) {
    const Node& node = flow_[value];
    if (!is_prunable(value) || follows_a_relation(node) || node.is(prim::kMatmul)) return;
    std::set<RowSet> offered;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (shares_rows(flow_, node, i) && is_prunable(node.inputs[i]))
        offered.insert(rows_of(node.inputs[i]));
    }
    if (offered.size() == 1) rows_[value] = *offered.begin();
  }

  static Tensor gather(const Tensor& x, const Tensor& index, Builder& builder) {
    return apply(prim::kGather, {x, builder.handle(builder.constant(index))});
  }

  // Those rows of a value, which it must have.
  Tensor take(Value value, RowSet rows, const Rebuilt& now) {
    if (rows == rows_of(value)) return now(value);
    const Node& node = flow_[value];
    if (node.is(prim::kFull)) {
      TensorType type = node.type;
      type.shape.front() = std::ssize(*rows);
      return now.builder.handle(now.builder.full(type, node.attributes.value));
    }
    return gather(now(value), sets_.places(*rows, rows_of(value), node.type.device), now.builder);
  }

  Tensor rebuild_gather(const Node& node, RowSet rows, const Rebuilt& now) {
    const Value x = node.inputs[0];
    const Value index = node.inputs[1];
    if (rows == nullptr && rows_of(x) == nullptr) return {};
    // If it numbers the rows as the segment op on the same index does, the two can share a kernel.
    const std::optional<RowSet> origin =
        rows == nullptr ? std::nullopt : sets_.origin_of(index, rows);
    const RowSet from = origin && is_prunable(x) ? *origin : rows_of(x);
    const Tensor places = sets_.restricted(index, rows, from);
    if (from != nullptr && address(places) == address(sets_.places(*from, from, node.type.device)))
      return take(x, from, now);
    return gather(take(x, from, now), places, now.builder);
  }

  Tensor rebuild_reduction(const Node& node, RowSet segments, const Rebuilt& now) {
    const RowSet elements = sets_.elements_in(node.inputs[1], segments);
    const Value index = now.builder.constant(sets_.restricted(node.inputs[1], elements, segments));
    Attributes attributes = node.attributes;
    if (segments != nullptr) attributes.segments = std::ssize(*segments);
    return apply(*node.op, {take(node.inputs[0], elements, now), now.builder.handle(index)},
                 attributes);
  }

  Tensor rebuild(Value value, const Rebuilt& now) {
    const Node& node = flow_[value];
    const RowSet rows = rows_of(value);
    if (node.is(prim::kGather)) return rebuild_gather(node, rows, now);
    if (rows == nullptr) return {};
    if (node.is(prim::kSegment)) return rebuild_reduction(node, rows, now);
    if (node.is(prim::kSegmentSoftmax))
      return rebuild_reduction(node, segments_of(node, rows), now);
    const auto input = [&](size_t i) {
      return take(node.inputs[i], shares_rows(flow_, node, i) ? rows : nullptr, now);
    };
    return with_fewer_rows(node, std::ssize(*rows), input, now.builder);
  }

  const Dataflow& flow_;
  Assumptions& assumptions_;
  RowSets sets_;
  /// What is demanded of each value, and in the end what is computed.
  std::vector<std::optional<RowSet>> rows_;
};

}  // namespace

std::optional<Dataflow> prune_rows(const Dataflow& flow, Assumptions& assumptions) {
  return Pruner(flow, assumptions).run();
}

}  // namespace edgefuse::detail
