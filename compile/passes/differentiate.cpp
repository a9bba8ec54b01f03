#include <algorithm>
#include <map>
#include <span>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/stored_results.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

bool passes_gradients(const Node& node) {
  return node.op->gradient != nullptr && is_floating(node.type.dtype);
}

std::vector<bool> dependents_of(const Dataflow& flow, std::span<const Value> variables) {
  std::vector<bool> depends(flow.size(), false);
  for (const Value variable : variables) depends[variable] = true;
  for (Value value = 0; value < flow.size(); ++value) {
    if (!passes_gradients(flow[value])) continue;
    for (const Value input : flow[value].inputs) depends[value] = depends[value] || depends[input];
  }
  return depends;
}

// Inside recompute(), a gradient reads a fresh copy of the forward ops. Elsewhere this is the value
// itself.
Value again(Builder& builder, Value value, const Origin& user, std::map<Value, Value>& copies) {
  Node node = builder.flow[value];
  if (user.recomputed <= 0 || node.origin.recomputed != user.recomputed ||
      node.kind() == Kind::Internal || node.op->opaque)
    return value;
  if (copies.contains(value)) return copies[value];
  for (Value& input : node.inputs) input = again(builder, input, user, copies);
  builder.origin = {node.origin.module, true, node.origin.unfused, -user.recomputed};
  return copies[value] = builder.add(std::move(node));
}

std::vector<Value> expand(Builder& builder, const Node& request, bool recovers) {
  const auto outputs = static_cast<size_t>(request.attributes.outputs);
  const auto variables = std::span(request.inputs).subspan(2 * outputs);
  const std::vector<bool> depends = dependents_of(builder.flow, variables);
  std::vector<Tensor> gradients(depends.size());
  const auto add = [&](Value value, const Tensor& gradient) {
    gradients[value] = gradients[value].defined() ? gradients[value] + gradient : gradient;
  };
  for (size_t i = 0; i < outputs; ++i) {
    add(request.inputs[i], builder.handle(request.inputs[outputs + i]));
  }

  StoredResults stored(builder);
  std::map<Value, Value> copies;
  for (auto value = static_cast<Value>(depends.size()) - 1; value >= 0; --value) {
    if (!gradients[value].defined() || !passes_gradients(builder.flow[value])) continue;
    const Node node = builder.flow[value];  // A copy: the rule appends to the nodes.
    const Value result = again(builder, value, node.origin, copies);
    builder.origin = {node.origin.module, true, node.origin.unfused};
    Inputs inputs = builder.handles(builder.flow[result].inputs);
    Tensor out = builder.handle(result);
    if (recovers && result == value) stored.substitute(value, inputs, out);
    const Backward backward{{*node.op, inputs, node.attributes}, out, gradients[value]};
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!depends[node.inputs[i]]) continue;
      stored.note_use(node.inputs[i], value, !gradients[node.inputs[i]].defined());
      add(node.inputs[i], input_gradient(backward, i));
    }
  }

  std::vector<Value> results;
  for (const Value variable : variables) {
    results.push_back(gradients[variable].defined() ? builder.value_of(gradients[variable])
                                                    : builder.full(builder.flow[variable].type, 0));
  }
  return results;
}

}  // namespace

Dataflow differentiate(const Dataflow& flow, bool recovers_activations) {
  std::map<Value, std::vector<Value>> expansions;
  return rewrite(flow, [&](Builder& builder, Node node) {
    if (node.is(ir::kPick)) {
      // A node of its own, since it may be what a later gradient is taken by.
      const Value gradient = expansions.at(node.inputs[0])[node.attributes.gradient];
      return builder.value_of(builder.handle(gradient).clone());
    }
    if (!node.is(ir::kGradient)) return builder.add(std::move(node));
    std::vector<Value> results = expand(builder, node, recovers_activations);
    const Value expansion = builder.add(std::move(node));
    expansions[expansion] = std::move(results);
    return expansion;
  });
}

std::set<Value> variables_reached(Dataflow flow, const std::vector<Value>& outputs) {
  flow.results = outputs;
  flow.updates.clear();
  flow.checks.clear();
  // Expanding renumbers the nodes, so each variable carries its present number along.
  for (Value value = 0; value < flow.size(); ++value) {
    if (flow[value].is(ir::kVariable)) flow.nodes[value].attributes.variable = value;
  }
  const Dataflow expanded = differentiate(without_dead_code(flow), false);
  std::vector<bool> reached(expanded.size(), false);
  for (const Value result : expanded.results) reached[result] = true;
  std::set<Value> variables;
  for (Value value = expanded.size() - 1; value >= 0; --value) {
    const Node& node = expanded[value];
    if (!reached[value]) continue;
    if (node.is(ir::kVariable)) variables.insert(node.attributes.variable);
    if (!passes_gradients(node)) continue;
    for (const Value input : node.inputs) reached[input] = true;
  }
  return variables;
}

}  // namespace edgefuse::detail
