#include <algorithm>
#include <map>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

const Primitive ir::kInput{.name = "input"};
const Primitive ir::kVariable{.name = "variable"};
const Primitive ir::kGradient{.name = "gradient"};
const Primitive ir::kPick{.name = "pick"};
const Primitive ir::kPartial{.name = "partial"};
// As for a library call, operands and results are materialised. Tile kernels may then hold them.
const Primitive ir::kDot{.name = "dot", .kind = Kind::Library};
const Primitive ir::kPartialDot{.name = "partial_dot", .kind = Kind::Library};
const Primitive ir::kRunSums{.name = "run_sums", .kind = Kind::Library};

const Feed::Output* TracedFeed::output(int64_t source) const {
  const int64_t number = source - first_output;
  return number >= 0 && number < std::ssize(feed->outputs) ? &feed->outputs[number] : nullptr;
}

bool Node::computes() const {
  return !is(ir::kInput) && !is(prim::kCount) && !is_view(kind()) && !is_a_formula();
}

bool Node::multiplies_matrices() const {
  return is(prim::kMatmul) || is(ir::kDot) || is(ir::kPartialDot);
}

std::vector<Domain> Node::domains() const {
  return (numel() + attributes.begin + attributes.length + attributes.segments).domains();
}

Shape TracedFeed::input_rows(std::span<const int64_t> domain_counts) const {
  Shape rows;
  for (const auto& [source, type] : inputs) rows.push_back(type.shape.rows().at(domain_counts));
  return rows;
}

std::vector<Value> Dataflow::roots() const {
  std::vector<Value> all = results;
  for (const Update& update : updates) all.push_back(update.value);
  for (const Value check : checks) all.push_back(check);
  return all;
}

const Source* Dataflow::source_of(Value value) const {
  return nodes[value].is(ir::kInput) ? &sources[nodes[value].attributes.source] : nullptr;
}

bool Dataflow::is_constant(Value value) const {
  const Source* source = source_of(value);
  return source != nullptr && source->role == Source::Role::Constant;
}

bool Dataflow::is_written(int source) const {
  return std::ranges::find(updates, source, &Update::source) != updates.end();
}

Value Dataflow::add_constant(const Tensor& tensor) {
  nodes.push_back({&ir::kInput, {}, {.source = static_cast<int>(sources.size())}, type_of(tensor)});
  sources.push_back({.role = Source::Role::Constant, .tensor = tensor});
  return size() - 1;
}

Value strip_views(const Dataflow& flow, Value value) {
  while (is_view(flow[value].kind())) value = flow[value].inputs[0];
  return value;
}

Value strip_reshapes(const Dataflow& flow, Value value) {
  while (flow[value].kind() == Kind::Reshape) value = flow[value].inputs[0];
  return value;
}

std::vector<std::vector<Value>> counters_of(const Dataflow& flow) {
  std::vector<std::vector<Value>> counters(flow.size());
  std::map<int, Value> of_domain;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    const auto note = [&](const Node& sized) {
      for (const Domain& domain : sized.domains()) {
        if (of_domain.contains(domain.number)) counters[value].push_back(of_domain[domain.number]);
      }
    };
    if (!of_domain.empty()) {
      note(node);
      for (const Value input : node.inputs) note(flow[input]);
    }
    if (node.op->counts_its_rows) of_domain[node.attributes.length.domain()->number] = value;
  }
  return counters;
}

bool are_computed_alike(const Dataflow& flow, Value first, Value second) {
  std::set<std::pair<Value, Value>> seen;
  for (std::vector pending{std::pair{first, second}}; !pending.empty();) {
    const auto pair = pending.back();
    pending.pop_back();
    if (pair.first == pair.second || !seen.insert(pair).second) continue;
    const Node &a = flow[pair.first], &b = flow[pair.second];
    if (a.op != b.op || a.op->opaque || a.attributes != b.attributes || a.type != b.type ||
        a.inputs.size() != b.inputs.size())
      return false;
    for (size_t i = 0; i < a.inputs.size(); ++i) pending.emplace_back(a.inputs[i], b.inputs[i]);
  }
  return true;
}

std::vector<bool> ancestors(const Dataflow& flow, const std::vector<Value>& roots) {
  const std::vector<std::vector<Value>> counters = counters_of(flow);
  std::vector<bool> reached(flow.size(), false);
  for (const Value root : roots) reached[root] = true;
  for (Value value = flow.size() - 1; value >= 0; --value) {
    if (!reached[value]) continue;
    for (const Value input : flow[value].inputs) reached[input] = true;
    for (const Value counter : counters[value]) reached[counter] = true;
  }
  return reached;
}

std::vector<int> use_counts(const Dataflow& flow) {
  std::vector<int> uses(flow.size(), 0);
  for (const Value root : flow.roots()) ++uses[root];
  for (const Node& node : flow.nodes) {
    for (const Value input : node.inputs) ++uses[input];
  }
  return uses;
}

std::vector<int> sweeps_before(const Dataflow& flow) {
  std::vector<int> sweeps(flow.size(), 0);
  for (Value value = 0; value < flow.size(); ++value) {
    for (const Value input : flow[value].inputs)
      sweeps[value] = std::max(sweeps[value], sweeps[input]);
    if (flow[value].is(prim::kSegment)) ++sweeps[value];
  }
  return sweeps;
}

bool adds_a_bias(const Dataflow& flow, const std::vector<int>& uses, const Node& node) {
  if (!node.is(prim::pointwise(ScalarFn::Add)) || uses[node.inputs[0]] != 1) return false;
  const Node& matmul = flow[node.inputs[0]];
  return matmul.is(prim::kMatmul) && !matmul.type.shape.empty() &&
         flow[node.inputs[1]].type.shape == Dims{matmul.type.shape.back()};
}

std::set<Value> variables_of(const Dataflow& flow) {
  std::set<Value> variables;
  for (const Node& node : flow.nodes) {
    if (node.is(ir::kGradient))
      variables.insert(node.inputs.begin() + 2 * node.attributes.outputs, node.inputs.end());
  }
  return variables;
}

Dataflow in_order(const Dataflow& flow, const std::vector<Value>& values) {
  Dataflow kept = flow.without_nodes();
  for (Source& source : kept.sources) {
    if (source.role == Source::Role::Constant) source.tensor = {};
  }
  for (const TracedFeed& fed : flow.feeds) {
    for (const auto& [source, type] : fed.inputs) kept.sources[source] = flow.sources[source];
  }
  std::vector<Value> renamed(flow.size(), -1);
  for (const Value value : values) {
    renamed[value] = kept.size();
    Node& node = kept.nodes.emplace_back(flow[value]);
    for (Value& input : node.inputs) input = renamed[input];
    if (node.is(ir::kInput)) kept.sources[node.attributes.source] = *flow.source_of(value);
  }
  for (Value& result : kept.results) result = renamed[result];
  for (Update& update : kept.updates) update.value = renamed[update.value];
  for (Value& check : kept.checks) check = renamed[check];
  return kept;
}

Dataflow without_dead_code(const Dataflow& flow) {
  const std::vector<bool> live = ancestors(flow, flow.roots());
  std::vector<Value> values;
  for (Value value = 0; value < flow.size(); ++value) {
    if (live[value]) values.push_back(value);
  }
  return in_order(flow, values);
}

void verify(const Dataflow& flow, std::string_view pass) {
  const auto expect = [&](bool holds, Value value, std::string_view fault) {
    if (!holds) fail("internal error after the pass '{}': node {} {}", pass, value, fault);
  };
  // See store_in_16_bits().
  const auto as_computed = [](TensorType type) {
    type.dtype = compute_type(type.dtype);
    return type;
  };
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    Inputs inputs;
    for (const Value input : node.inputs) {
      expect(input >= 0 && input < value, value, "comes before one of its inputs");
      inputs.push_back(placeholder(as_computed(flow[input].type)));
    }
    if (node.is(ir::kInput)) {
      expect(node.attributes.source < std::ssize(flow.sources), value, "has no source");
    } else if (node.op->infer != nullptr) {
      expect(as_computed(node.op->infer({*node.op, inputs, node.attributes})) ==
                 as_computed(node.type),
             value, "has another type than its shape rule gives");
    }
  }
  for (const Value root : flow.roots()) expect(root >= 0 && root < flow.size(), root, "is missing");
}

std::string op_name(const Node& node) {
  if (!node.is(ir::kPartial)) return op_name(*node.op, node.attributes);
  return fmt::format("{}_{}", node.op->name, op_name(prim::kReduce, node.attributes));
}

}  // namespace edgefuse::detail
