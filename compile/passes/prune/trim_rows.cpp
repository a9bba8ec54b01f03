#include <algorithm>
#include <map>

#include <edgefuse/compile/analysis/by_row.h>
#include <edgefuse/compile/passes/prune/trim_rows.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

using Leads = Feed::Leads;

constexpr int kAll = INT32_MAX - 1;

Tensor first_rows(const Tensor& x, const Size& rows) {
  return rows == rows_of(x) ? x : sliced(x, 0, 0, rows);
}

class Trimmer {
 public:
  explicit Trimmer(const Dataflow& flow) : flow_(flow), levels_(flow.size(), 0) {
    for (const TracedFeed& fed : flow.feeds) {
      for (const Feed::Nesting& nesting : fed.feed->nestings) {
        Nest nest{&fed, {}, nesting.order};
        for (const int count : nesting.levels) nest.rows.push_back(fed.counts[count]);
        nests_[nest.rows.back().name()] = nest;
      }
    }
  }

  std::optional<Dataflow> run() {
    for (const Value root : flow_.roots()) demand(root, kAll);
    bool trims = false;
    for (Value value = flow_.size() - 1; value >= 0; --value) {
      pass_demand_on(value);
      trims = trims || rows_of_value(value, levels_[value]) != flow_[value].rows();
    }
    if (!trims) return std::nullopt;
    return replace(flow_, [&](Value value, const Rebuilt& now) { return rebuild(value, now); });
  }

 private:
  struct Nest {
    const TracedFeed* fed = nullptr;
    std::vector<Size> rows;  ///< Of each level.
    int order = -1;

    Size at(int level) const { return rows[std::min<size_t>(level, rows.size() - 1)]; }
  };

  Size rows_at(const Size& all, int level) const {
    const auto nest = nests_.find(all.name());
    return nest == nests_.end() ? all : nest->second.at(level);
  }
  Size rows_of_value(Value value, int level) const { return rows_at(flow_[value].rows(), level); }

  // What the entries of an index say about a set of so many rows.
  Leads leads(Value index, const Size& rows) const {
    const auto nest = nests_.find(rows.name());
    if (nest == nests_.end()) return Leads::Elsewhere;
    const TracedFeed& fed = *nest->second.fed;

    const Node& node = flow_[index];
    if (node.is(ir::kInput)) {
      const Feed::Output* output = fed.output(node.attributes.source);
      const bool names_them = output != nullptr &&
                              rows == fed.counts[fed.feed->nestings[output->nesting].levels.back()];
      return names_them ? output->leads : Leads::Elsewhere;
    }
    // A selection of the entries stays within the first level; and so does a checked index, in
    // which a bad one has become 0.
    const bool is_checked = node.is(prim::pointwise(ScalarFn::Where)) &&
                            flow_[node.inputs[2]].is(prim::kFull) &&
                            flow_[node.inputs[2]].attributes.value == 0;
    const bool selects = is_view(node.kind()) || node.is(prim::kGather) ||
                         (node.is(prim::pointwise(ScalarFn::Cast)) && is_integer(node.type.dtype));
    return (is_checked || selects) &&
                   leads(node.inputs[is_checked ? 1 : 0], rows) == Leads::ToFirstLevel
               ? Leads::ToFirstLevel
               : Leads::Elsewhere;
  }

  Leads leads(const Node& node) const {
    return leads(node.inputs[1],
                 node.is(prim::kGather) ? flow_[node.inputs[0]].rows() : node.attributes.segments);
  }

  bool is_trimmable(Value value) const {
    const Node& node = flow_[value];
    if (!nests_.contains(node.rows().name())) return false;
    if (!follows_a_relation(node)) return works_by_row(flow_, node);
    return node.is(prim::kGather) || leads(node) == Leads::ToSameLevel;
  }

  void demand(Value value, int level) {
    levels_[value] = std::max(levels_[value], is_trimmable(value) ? level : kAll);
  }

  int level_of_input(Value value, size_t input) const {
    const Node& node = flow_[value];
    const int level = levels_[value];
    if (node.is(prim::kGather) && input == 0) {
      const Leads to = leads(node);
      if (to == Leads::Elsewhere || to == Leads::ToFirstLevel)
        return to == Leads::Elsewhere ? kAll : 0;
      return to == Leads::ToNextLevel ? std::min(level + 1, kAll) : level;
    }
    const bool follows =
        is_trimmable(value) && (follows_a_relation(node) || shares_rows(flow_, node, input));
    return follows ? level : kAll;
  }

  void pass_demand_on(Value value) {
    const std::vector<Value>& inputs = flow_[value].inputs;
    for (size_t i = 0; i < inputs.size(); ++i) demand(inputs[i], level_of_input(value, i));
  }

  // The rows of one level of a value, which must have them.
  Tensor take(Value value, int level, const Rebuilt& now) {
    const Node& node = flow_[value];
    const Size rows = rows_of_value(value, level);
    if (rows == rows_of_value(value, levels_[value])) return now(value);
    Tensor& taken = taken_[{value, rows.name()}];
    if (taken.defined()) return taken;
    const Nest& nest = nests_.at(node.rows().name());
    if (node.is(prim::kFull) || (node.kind() == Kind::Random && nest.order < 0)) {
      const auto input = [&](size_t i) { return now(node.inputs[i]); };
      return taken = with_fewer_rows(node, rows, input, now.builder);
    }
    if (nest.order < 0 || rows_of(now(value)) != node.rows())
      return taken = first_rows(now(value), rows);
    const Value order = now.builder.add({&ir::kInput,
                                         {},
                                         {.source = nest.fed->first_output + nest.order},
                                         {{node.rows()}, DType::Int32, node.type.device}});
    return taken = apply(prim::kGather, {now(value), first_rows(now.builder.handle(order), rows)});
  }

  Tensor rebuild(Value value, const Rebuilt& now) {
    const Node& node = flow_[value];
    const auto input = [&](size_t i) {
      return take(node.inputs[i], level_of_input(value, i), now);
    };
    if (node.is(prim::kGather)) {
      // If it numbers the rows as the segment op on the same index does, the two can share a
      // kernel.
      const Tensor x = leads(node) == Leads::ToSameLevel ? input(0) : now(node.inputs[0]);
      return apply(prim::kGather, {x, input(1)});
    }
    if (!is_trimmable(value)) return {};
    if (!follows_a_relation(node))
      return with_fewer_rows(node, rows_of_value(value, levels_[value]), input, now.builder);
    Attributes attributes = node.attributes;
    attributes.segments = rows_at(attributes.segments, levels_[value]);
    return apply(*node.op, {input(0), input(1)}, attributes);
  }

  const Dataflow& flow_;
  std::map<std::string, Nest> nests_;  ///< By the name of all their rows.
  /// What is demanded of each value, and so what is computed.
  std::vector<int> levels_;
  std::map<std::pair<Value, std::string>, Tensor> taken_;
};

}  // namespace

std::optional<Dataflow> trim_rows(const Dataflow& flow) { return Trimmer(flow).run(); }

}  // namespace edgefuse::detail
