#include <algorithm>
#include <utility>

#include <edgefuse/compile/dispatch/compilation.h>
#include <edgefuse/compile/dispatch/pending_backward.h>
#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {

using Role = Source::Role;

Compilation::Compilation(Trace trace, const CompileOptions& options, Assumptions assumptions,
                         const std::vector<Argument>& arguments)
    : trace_(std::move(trace)),
      grad_enabled_(grad_enabled()),
      precision_(precision()),
      assumptions_(std::move(assumptions)) {
  const auto binding = std::get<Binding>(trace_.signature.bind(arguments));
  const auto source = [&](int number) {
    return number < std::ssize(trace_.flow.sources) ? traced_source(number, binding) : Tensor();
  };
  runners_ = compile_trace(trace_, options, assumptions_, {source, binding.counts});
  if (trace_.draws > 0) random_counter_ = allocate({{}, DType::Int64, trace_.device});
}

std::vector<const Runner*> Compilation::runners() const {
  if (runners_.backward.empty()) return {runners_.forward.get()};
  return {runners_.forward.get(), runners_.backward.front().get()};
}

void Compilation::describe(CompileReport& report) const {
  report.pruned = runners_.pruned;
  report.sparse_features = runners_.sparse_features;
  for (const Runner* runner : runners()) runner->describe(report);
}

std::variant<Binding, Mismatch> Compilation::match(const std::vector<Argument>& arguments) const {
  auto outcome = trace_.signature.bind(arguments);
  if (const auto* binding = std::get_if<Binding>(&outcome)) {
    if (std::string change = changed_state(*binding); !change.empty())
      return Mismatch{std::move(change)};
  }
  return outcome;
}

std::string Compilation::changed_state(const Binding& binding) const {
  if (grad_enabled() != grad_enabled_) return "NoGrad was switched on or off";
  if (precision() != precision_) return "the precision changed";
  for (const auto& [flag, value] : trace_.flags_read) {
    if (*flag != value) return "a module switched between train() and eval()";
  }
  for (const Closure& closure : trace_.closures) {
    if (closure.tensor.requires_grad() != closure.requires_grad)
      return "a parameter was frozen or unfrozen";
  }
  for (const auto& [source, had_one] : trace_.gradients_read) {
    if (traced_source(source, binding).impl().grad.defined() != had_one) {
      return had_one ? "a gradient has been cleared" : "there is now a gradient to add to";
    }
  }
  return "";
}

std::string Compilation::staleness() const {
  const auto has_moved = [](const Closure& closure) {
    return closure.tensor.impl().storage != closure.snapshot.impl().storage;
  };
  if (std::ranges::any_of(trace_.closures, has_moved)) return "a module was moved or converted";
  return assumptions_.broken().empty() ? ""
                                       : "a tensor that had been taken as constant was changed";
}

bool Compilation::can_repeat() const {
  return std::ranges::none_of(trace_.gradients_read, [](const auto& read) { return read.second; });
}

std::vector<Tensor> Compilation::call(Binding binding, int64_t times) {
  check_aliases(binding);
  const std::vector<Tensor> stored = run_forward(binding, times);
  std::vector<Tensor> results = stored;
  for (int i = 0; i < trace_.returned; ++i)
    results[i] = from_stored(stored[i], trace_.returned_shapes[i], binding.counts);
  for (const auto& [source, result] : trace_.gradient_effects) {
    if (result < 0) continue;
    traced_source(source, binding).impl().grad =
        from_stored(results[result], trace_.flow.sources[source].shape, binding.counts);
  }
  for (const auto& [flag, value] : trace_.flags_written) *flag = value;
  if (!runners_.backward.empty()) record_backward(binding, stored, results);
  // A node with no rule makes a second backward pass the error that it is in eager mode.
  if (!trace_.spent.results.empty()) record_history(trace_.spent, binding, results);
  results.resize(trace_.returned);
  return results;
}

Tensor Compilation::source_tensor(const std::vector<Source>& sources, int source,
                                  const Binding& binding) const {
  const auto& [role, position, tensor, shape, nodes] = sources[source];
  switch (role) {
    case Role::Passed:
      return std::get<Tensor>(binding.arguments[position]);
    case Role::Gradient:
      return source_tensor(sources, position, binding).impl().grad;
    case Role::GraphSources:
      return binding.graphs[position].graph.sources().index();
    case Role::GraphTargets:
      return binding.graphs[position].graph.targets().index();
    case Role::GraphValues:
      return binding.graphs[position].values;
    case Role::RandomCounter:
      return random_counter_;
    default:
      return tensor;
  }
}

Tensor Compilation::traced_source(int source, const Binding& binding) const {
  return source_tensor(trace_.flow.sources, source, binding);
}

std::vector<Tensor> Compilation::sources_for(const Runner& runner, const Binding& binding) const {
  std::vector<Tensor> tensors(runner.sources().size());
  for (const int source : runner.sources_used()) {
    tensors[source] = source_tensor(runner.sources(), source, binding);
    if (tensors[source].defined())
      tensors[source] = to_stored(tensors[source], runner.sources()[source].shape);
  }
  return tensors;
}

// The trace took each argument for a tensor of its own.
void Compilation::check_aliases(const Binding& binding) const {
  const std::vector<Argument>& arguments = binding.arguments;
  const std::vector<Source>& sources = trace_.flow.sources;
  for (const auto& [reached, wanted] : trace_.independent) {
    if (!comes_from(traced_source(reached, binding), traced_source(wanted, binding))) continue;
    fail(
        "a compiled function takes a gradient by a tensor that also enters it under another name, "
        "or through history made outside: use one name, and compute the rest inside");
  }
  for (size_t position = 0; position < arguments.size(); ++position) {
    const auto* argument = std::get_if<Tensor>(&arguments[position]);
    if (argument == nullptr || !argument->defined()) continue;
    const auto overwrites_it = [&](const Update& update) {
      const Tensor& written = sources[update.source].tensor;
      return written.defined() && written.impl().storage == argument->impl().storage;
    };
    const auto sets_its_gradient = [&](const GradientEffect& effect) {
      return same_handle(traced_source(effect.source, binding), *argument);
    };
    if (std::ranges::any_of(trace_.flow.updates, overwrites_it) ||
        std::ranges::count_if(trace_.gradient_effects, sets_its_gradient) > 1) {
      fail(
          "argument {} of a compiled function is also a tensor that it writes, or whose gradient "
          "it sets, under another name: pass a clone(), or use one name",
          position);
    }
  }
}

std::vector<Tensor> Compilation::run_forward(Binding& binding, int64_t times) {
  std::vector<Tensor> sources = sources_for(*runners_.forward, binding);
  // The last call's gradients go first, so that their memory can take the new ones. One that is
  // added to stays, lest an error lose it.
  for (const GradientEffect& effect : trace_.gradient_effects) {
    const std::pair read{effect.source, true};
    const bool is_read =
        std::ranges::find(trace_.gradients_read, read) != trace_.gradients_read.end();
    if (!is_read || effect.result < 0) traced_source(effect.source, binding).impl().grad = {};
  }
  const auto run = [&] {
    return times == 1 ? runners_.forward->run(std::move(sources), binding.counts)
                      : runners_.forward->repeat(sources, binding.counts, times);
  };
  if (trace_.draws == 0) return run();
  uint64_t& counter = random_counter();
  if (std::exchange(counter_on_device_, std::nullopt) != counter) {
    backend(trace_.device).upload(address(random_counter_), &counter, sizeof counter);
  }
  std::vector<Tensor> results = run();
  counter_on_device_ = counter += trace_.draws * times;
  return results;
}

std::shared_ptr<TapeNode> Compilation::record_history(const History& history,
                                                      const Binding& binding,
                                                      const std::vector<Tensor>& results) const {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  inputs.reserve(history.sources.size());
  outputs.reserve(history.results.size());
  for (const int source : history.sources) inputs.push_back(traced_source(source, binding));
  for (const int result : history.results) outputs.push_back(results[result]);
  return record_node("a compiled function", inputs, outputs);
}

void Compilation::record_backward(const Binding& binding, const std::vector<Tensor>& stored,
                                  const std::vector<Tensor>& results) const {
  const auto node = record_history(trace_.backward_passes.front(), binding, results);
  PendingBackward pending{.counts = binding.counts};
  for (size_t i = 0; i < runners_.backward.size(); ++i) {
    const std::shared_ptr<Runner>& runner = runners_.backward[i];
    std::vector<Tensor> sources = sources_for(*runner, binding);
    for (const int source : runner->sources_used()) {
      const auto& [role, position, tensor, shape, nodes] = runner->sources()[source];
      if (role == Role::Saved) sources[source] = alias(stored[position]);
      if (role != Role::Seed) node->watch({sources[source]});
    }
    pending.passes.push_back({trace_.backward_passes[i], runner, std::move(sources)});
  }
  node->backward = [pending](const auto& /*self*/, const Inputs& grads, const auto& /*needed*/) {
    return pending.run(grads);
  };
}

}  // namespace edgefuse::detail
