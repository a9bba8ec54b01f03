// backward() leaves a gradient node for a later pass to expand, so that the passes before it see
// the function as it was written.

#include <algorithm>
#include <utility>

#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/trace/function_tracer.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {

FunctionTracer::Leaf& FunctionTracer::leaf_for(const Tensor& tensor) {
  const auto found = std::ranges::find_if(
      leaves_, [&](const Leaf& leaf) { return same_handle(leaf.handle, tensor); });
  if (found != leaves_.end()) return *found;
  if (builder_.made(tensor)) return leaves_.emplace_back(Leaf{.handle = tensor});
  closure_input(tensor);
  // Data may be shared between handles but a gradient is not, so the handle is a source of its own.
  flow_.sources.push_back({.role = Source::Role::Closure, .tensor = tensor});
  return leaves_.emplace_back(Leaf{tensor, tensor, static_cast<int>(flow_.sources.size()) - 1});
}

Value FunctionTracer::variable_of(Leaf& leaf, Value contents) {
  if (leaf.variables.empty() || flow_[leaf.variables.back()].inputs[0] != contents) {
    leaf.variables.push_back(builder_.add({&ir::kVariable, {contents}, {}, flow_[contents].type}));
  }
  return leaf.variables.back();
}

void FunctionTracer::make_variable(const Tensor& tensor) {
  if (!builder_.made(tensor)) {
    refuse_while_tracing("set_requires_grad on a tensor made outside",
                         "call it before the function, or on the tensor's detach()");
  }
  tensor.impl().node = variable_of(leaf_for(tensor), value_of(tensor));
}

std::vector<bool> FunctionTracer::history_of(const std::vector<Value>& outputs) const {
  std::vector<bool> reached(flow_.size(), false);
  for (const Value output : outputs) reached[output] = true;
  for (Value value = flow_.size() - 1; value >= 0; --value) {
    const Node& node = flow_[value];
    if (!reached[value] || node.is(prim::kDetach) || node.is(ir::kVariable)) continue;
    for (const Value input : node.inputs) reached[input] = true;
  }
  return reached;
}

std::vector<size_t> FunctionTracer::leaves_reached(const std::vector<Value>& outputs) const {
  std::vector<bool> reached = history_of(outputs);
  // A gradient node lists all that the differentiated value came from, which its results need not.
  const auto is_in_history = [&](Value gradient) { return reached[gradient]; };
  if (std::ranges::any_of(gradient_nodes_, is_in_history)) {
    reached.assign(reached.size(), false);
    for (const Value variable : variables_reached(flow_, outputs)) reached[variable] = true;
  }
  std::vector<size_t> found;
  for (size_t i = 0; i < leaves_.size(); ++i) {
    const auto is_reached = [&](Value variable) { return reached[variable]; };
    if (std::ranges::any_of(leaves_[i].variables, is_reached)) found.push_back(i);
  }
  return found;
}

std::vector<Tensor> FunctionTracer::leaves_of(const Tensor& output) {
  std::vector<Tensor> handles;
  for (const size_t i : leaves_reached({value_of(output)})) {
    if (leaves_[i].outside.defined() && leaves_[i].outside.impl().producer) {
      fail(
          "backward: inside a compiled function it cannot reach into history made outside. "
          "Compute the {} tensor inside, or detach() it",
          to_string(type_of(leaves_[i].outside)));
    }
    handles.push_back(leaves_[i].handle);
  }
  return handles;
}

std::vector<Tensor> FunctionTracer::add_gradient(const std::vector<Value>& outputs,
                                                 const std::vector<Value>& seeds,
                                                 const std::vector<std::vector<Value>>& variables) {
  Node node{&ir::kGradient, outputs, {.outputs = static_cast<int>(outputs.size())}, {}};
  for (const Value seed : seeds) node.inputs.push_back(seed);
  for (const auto& versions : variables) {
    for (const Value variable : versions) node.inputs.push_back(variable);
  }
  const Value gradient = gradient_nodes_.emplace_back(builder_.add(std::move(node)));
  std::vector<Tensor> totals(variables.size());
  int which = 0;
  for (size_t i = 0; i < variables.size(); ++i) {
    for (const Value variable : variables[i]) {
      const Tensor part = builder_.handle(
          builder_.add({&ir::kPick, {gradient}, {.gradient = which++}, flow_[variable].type}));
      totals[i] = totals[i].defined() ? totals[i] + part : part;
    }
  }
  return totals;
}

std::vector<Tensor> FunctionTracer::gradients(const Tensor& output,
                                              const std::vector<Tensor>& inputs,
                                              bool create_graph) {
  const Value start = value_of(output);
  std::vector<std::vector<Value>> variables;
  variables.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    variables.push_back(builder_.made(input) ? std::vector{value_of(input)}
                                             : leaf_for(input).variables);
  }
  std::vector<Tensor> results =
      add_gradient({start}, {builder_.full(type_of(output), 1)}, variables);
  note_independence(start, inputs);
  if (!create_graph) spend_history(start, variables);
  for (Tensor& result : results) {
    if (!result.defined()) continue;
    result.impl().requires_grad = true;
    if (!create_graph) result = result.detach();
  }
  return results;
}

// Two closed-over leaves are known to differ; anything else is up to each call.
void FunctionTracer::note_independence(Value output, const std::vector<Tensor>& inputs) {
  for (const size_t i : leaves_reached({output})) {
    const Leaf& reached = leaves_[i];
    for (const Leaf& wanted : leaves_) {
      const auto is_it = [&](const Tensor& input) { return same_handle(input, wanted.handle); };
      if (reached.source < 0 || wanted.source < 0 || &reached == &wanted) continue;
      const bool in_doubt = builder_.made(reached.handle) || builder_.made(wanted.handle) ||
                            reached.outside.impl().producer;
      if (in_doubt && std::ranges::any_of(inputs, is_it))
        trace_.independent.emplace(reached.source, wanted.source);
    }
  }
}

// As in eager mode: all that lies between the output and what it is differentiated by.
void FunctionTracer::spend_history(Value output, const std::vector<std::vector<Value>>& variables) {
  const std::vector<bool> reached = history_of({output});
  std::vector<bool> leads_to_one(reached.size(), false);
  for (const auto& versions : variables) {
    for (const Value variable : versions) leads_to_one[variable] = true;
  }
  for (Value value = 0; value <= output; ++value) {
    const Node& node = flow_[value];
    if (!reached[value] || node.is(prim::kDetach) || node.is(ir::kVariable) ||
        std::ranges::none_of(node.inputs, [&](Value input) { return leads_to_one[input]; })) {
      continue;
    }
    leads_to_one[value] = true;
    spent_.insert(value);
  }
}

Tensor FunctionTracer::recomputed(const std::function<Tensor()>& function) {
  const int outer = std::exchange(builder_.origin.recomputed, flow_.size() + 1);
  Tensor result = function();
  builder_.origin.recomputed = outer;
  return result;
}

Tensor FunctionTracer::grad_of(const Tensor& tensor) {
  Leaf& leaf = leaf_for(tensor);
  if (!leaf.grad_known && leaf.outside.defined()) {
    const bool has_one = leaf.outside.impl().grad.defined();
    trace_.gradients_read.emplace_back(leaf.source, has_one);
    if (has_one && type_of(leaf.outside.impl().grad) != type_of(tensor)) {
      fail(
          "a compiled function cannot take over the gradient of a sparse embedding: call "
          "zero_grad(), backward() and step() inside it, or all outside");
    }
    if (has_one) {
      leaf.grad = builder_.handle(
          builder_.add_source({Source::Role::Gradient, leaf.source}, type_of(tensor)));
    }
  }
  leaf.grad_known = true;
  return leaf.grad;
}

void FunctionTracer::set_grad(const Tensor& tensor, const Tensor& gradient) {
  Leaf& leaf = leaf_for(tensor);
  leaf.grad = gradient;
  leaf.grad_known = leaf.grad_changed = true;
}

void FunctionTracer::finish_gradient_effects() {
  for (const Leaf& leaf : leaves_) {
    if (!leaf.grad_changed || leaf.source < 0) continue;
    const bool cleared = !leaf.grad.defined();
    trace_.gradient_effects.push_back(
        {leaf.source, cleared ? -1 : static_cast<int>(flow_.results.size())});
    if (!cleared) flow_.results.push_back(value_of(leaf.grad));
  }
}

std::vector<const FunctionTracer::Leaf*> FunctionTracer::outside_leaves(
    const std::vector<int>& results) const {
  std::vector<Value> outputs;
  outputs.reserve(results.size());
  for (const int result : results) outputs.push_back(flow_.results[result]);
  std::vector<const Leaf*> found;
  for (const size_t i : leaves_reached(outputs)) {
    if (leaves_[i].source >= 0) found.push_back(&leaves_[i]);
  }
  return found;
}

void FunctionTracer::add_backward_pass(const std::vector<int>& results) {
  History& history = trace_.backward_passes.emplace_back(History{results, {}});
  std::vector<std::vector<Value>> variables;
  for (const Leaf* leaf : outside_leaves(results)) {
    history.sources.push_back(leaf->source);
    variables.push_back(leaf->variables);
  }
  std::vector<Value> outputs;
  std::vector<Value> seeds;
  for (const int result : results) {
    outputs.push_back(flow_.results[result]);
    seeds.push_back(builder_.add_source({Source::Role::Seed, result}, flow_[outputs.back()].type));
  }
  for (const Tensor& gradient : add_gradient(outputs, seeds, variables))
    flow_.results.push_back(gradient.impl().node);
}

void FunctionTracer::keep_differentiable(const std::vector<Tensor>& returned) {
  std::vector<int> differentiable;
  for (int i = 0; i < std::ssize(returned); ++i) {
    if (!returned[i].requires_grad()) continue;
    const std::vector<bool> history = history_of({flow_.results[i]});
    const bool is_spent = std::ranges::any_of(spent_, [&](Value value) { return history[value]; });
    for (const size_t leaf : leaves_reached({flow_.results[i]})) {
      if (is_spent || leaves_[leaf].source >= 0 || !leaves_[leaf].handle.impl().lookup) continue;
      fail(
          "a compiled function that reads a sparse embedding cannot be differentiated from "
          "outside: "
          "call backward() inside it, or use NoGrad");
    }
    if (outside_leaves({i}).empty()) continue;
    (is_spent ? trace_.spent.results : differentiable).push_back(i);
  }
  for (const Leaf* leaf : outside_leaves(trace_.spent.results))
    trace_.spent.sources.push_back(leaf->source);
  if (!differentiable.empty()) add_backward_pass(differentiable);
  if (differentiable.size() == 1) return;
  for (const int result : differentiable) add_backward_pass({result});
}

}  // namespace edgefuse::detail
