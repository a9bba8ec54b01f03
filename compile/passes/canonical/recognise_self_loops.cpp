#include <algorithm>
#include <array>
#include <map>

#include <edgefuse/compile/analysis/index_ranges.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/ir/evaluate.h>
#include <edgefuse/compile/passes/canonical/recognise_self_loops.h>

namespace edgefuse::detail {
namespace {

struct Edit {
  Value selection = 0;
  std::array<Value, 2> ends{};
  Size nodes;
  std::map<Value, size_t> gathers;  ///< Which end each one selects.
  std::map<Value, size_t> joined;   ///< The same, with a loop for each node after it.
};

bool is_a_cast(const Node& node) { return node.is(prim::pointwise(ScalarFn::Cast)); }

class LoopFinder {
 public:
  explicit LoopFinder(const Dataflow& flow) : flow_(flow), range_(flow) {}

  std::optional<Edit> edit_at(Value selection) {
    if (!flow_[selection].is(prim::kNonzero) || flow_[selection].origin.unfused) return {};
    const Node& marks = flow_[flow_[flow_[selection].inputs[0]].inputs[0]];
    if (!is_a_cast(marks) || !flow_[marks.inputs[0]].is(prim::pointwise(ScalarFn::Not))) return {};
    const Node& test = flow_[flow_[marks.inputs[0]].inputs[0]];
    if (!test.is(prim::pointwise(ScalarFn::Equal))) return {};
    Edit edit{selection, {uncast(test.inputs[0]), uncast(test.inputs[1])}};
    const std::optional<Size> nodes = range_(edit.ends[0]);
    for (const Value end : edit.ends) {
      if (!nodes || range_(end) != nodes || flow_[end].type.shape != test.type.shape) return {};
    }
    edit.nodes = nodes.value_or(0);
    return find_uses(edit) ? std::optional(edit) : std::nullopt;
  }

 private:
  Value uncast(Value value) {
    while (is_a_cast(flow_[value]) && range_(value)) value = flow_[value].inputs[0];
    return value;
  }

  bool is_each_node(Value value, const Size& nodes) {
    return flow_[uncast(value)].is(prim::kIota) && flow_[value].type.shape == Dims{nodes};
  }

  // False if anything needs to know which edges were kept.
  bool find_uses(Edit& edit) {
    const Domain kept = *flow_[edit.selection].rows().domain();
    bool needs_them_alone = false;
    for (Value value = edit.selection + 1; value < flow_.size(); ++value) {
      const Node& node = flow_[value];
      const auto end = node.is(prim::kGather) ? std::ranges::find(edit.ends, uncast(node.inputs[0]))
                                              : edit.ends.end();
      if (end != edit.ends.end() && node.inputs[1] == edit.selection) {
        edit.gathers[value] = end - edit.ends.begin();
      } else if (std::ranges::count(node.inputs, edit.selection) > 0) {
        return false;
      } else if (node.is(prim::kConcat) && node.inputs.size() == 2 &&
                 edit.gathers.contains(node.inputs[0]) &&
                 is_each_node(node.inputs[1], edit.nodes)) {
        edit.joined[value] = edit.gathers[node.inputs[0]];
      } else {
        needs_them_alone = needs_them_alone || counts_them_alone(node, kept, edit.nodes) ||
                           std::ranges::any_of(node.inputs, [&](Value input) {
                             return edit.gathers.contains(input);
                           });
      }
    }
    if (needs_them_alone) edit.joined.clear();
    // The caller knows the results by their traced sizes.
    return std::ranges::none_of(flow_.results, [&](Value result) {
      return std::ranges::count(flow_[result].domains(), kept.number, &Domain::number) > 0;
    });
  }

  static bool counts_them_alone(Node node, const Domain& kept, const Size& nodes) {
    substitute(node, [&](const Domain& domain) {
      return domain.number == kept.number ? Size(domain) - nodes : Size(domain);
    });
    const Attributes& a = node.attributes;
    for (const Size& size : {node.numel(), a.begin, a.length, a.segments}) {
      for (const std::vector<int64_t>& term : size.as_numbers()) {
        if (term[0] < 0) return true;
      }
    }
    return false;
  }

  const Dataflow& flow_;
  IndexRanges range_;
};

// The selection's domain now counts the added loops too.
Dataflow with_edit(const Dataflow& flow, const Edit& edit) {
  const bool adds = !edit.joined.empty();
  const Size edges = flow[edit.selection].rows(), added = adds ? edit.nodes : 0;
  const int counted = edges.domain()->number;
  Domain grown = *edges.domain();
  grown.expected += added.expected();
  const auto resized = [&](const Domain& domain) {
    return domain.number == counted ? Size(grown) - added : Size(domain);
  };
  std::vector<Value> renamed;
  std::array<Value, 2> made{};
  Dataflow edited = rewrite(flow, [&](Builder& builder, Node node) {
    const auto value = static_cast<Value>(renamed.size());
    const auto& replaced = adds ? edit.joined : edit.gathers;
    if (value == edit.selection) {
      const auto end = [&](size_t i) {
        return builder.handle(renamed[edit.ends[i]]).to(DType::Int32);
      };
      const Tensor first = apply(
          prim::kEditLoops, {end(0), end(1)},
          {.length = Size(grown), .segments = edit.nodes, .drops_loops = true, .adds_loops = adds});
      made = {builder.value_of(first), builder.value_of(apply(prim::kOtherResult, {first},
                                                              {.shape = dims_of(first),
                                                               .dtype = DType::Int32,
                                                               .device = first.device(),
                                                               .result = 1}))};
      return renamed.emplace_back(made[0]);
    }
    if (replaced.contains(value))
      return renamed.emplace_back(
          builder.value_of(builder.handle(made[replaced.at(value)]).to(node.type.dtype)));
    substitute(node, resized);
    return renamed.emplace_back(builder.add(std::move(node)));
  });
  for (RowDomain& domain : edited.domains) {
    if (domain.bound) domain.bound = domain.bound->substituted(resized);
  }
  edited.domains[counted] = {Size(grown), flow.domains[counted].bound.value_or(0) + added};
  return edited;
}

}  // namespace

std::optional<Dataflow> recognise_self_loops(const Dataflow& flow) {
  LoopFinder finder(flow);
  for (Value value = 0; value < flow.size(); ++value) {
    if (const std::optional<Edit> edit = finder.edit_at(value)) {
      Dataflow edited = with_edit(flow, *edit);
      std::optional<Dataflow> again = recognise_self_loops(edited);
      return again ? std::move(*again) : std::move(edited);
    }
  }
  return std::nullopt;
}

}  // namespace edgefuse::detail
