#include <algorithm>
#include <utility>

#include <edgefuse/compile/pipeline.h>
#include <edgefuse/compile/run/compilation.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/backend.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/tape.h>

namespace edgefuse::detail {

using Role = Source::Role;

Compilation::Compilation(const Body& body, const std::vector<Argument>& arguments,
                         const CompileOptions& options, Assumptions assumptions)
    : guards_(arguments), trace_(trace(body, arguments)), assumptions_(std::move(assumptions)) {
  const Programs programs = compile_trace(trace_, assumptions_);
  forward_ = std::make_shared<Context>(programs.forward, options.mode);
  if (programs.backward) backward_ = std::make_shared<Context>(programs.backward, options.mode);
  if (trace_.draws > 0) random_counter_ = allocate({{}, DType::Int64, trace_.device});
}

std::string Compilation::staleness() const {
  if (closure_moved(trace_)) return "a module was moved or converted";
  return assumptions_.broken().empty() ? ""
                                       : "a tensor that had been taken as constant was changed";
}

std::vector<Tensor> Compilation::call(const std::vector<Argument>& arguments) {
  check_aliases(arguments);
  std::vector<Tensor> results = run_forward(arguments);
  for (const auto& [source, result] : trace_.gradient_effects) {
    if (result >= 0)
      source_tensor(trace_.flow.sources, source, arguments).impl().grad = results[result];
  }
  for (const auto& [flag, value] : trace_.flags_written) *flag = value;
  if (backward_) record_backward(arguments, results);
  results.resize(trace_.returned);
  return results;
}

std::vector<Tensor> Compilation::bind(const Program& program,
                                      const std::vector<Argument>& arguments) const {
  std::vector<Tensor> sources(program.sources.size());
  for (const int source : sources_used(program)) {
    const bool is_counter = program.sources[source].role == Role::RandomCounter;
    sources[source] =
        is_counter ? random_counter_ : source_tensor(program.sources, source, arguments);
  }
  return sources;
}

// The trace took each argument for a tensor of its own.
void Compilation::check_aliases(const std::vector<Argument>& arguments) const {
  const std::vector<Source>& sources = trace_.flow.sources;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const auto* argument = std::get_if<Tensor>(&arguments[position]);
    if (argument == nullptr || !argument->defined()) continue;
    const auto overwrites_it = [&](const Update& update) {
      const Tensor& written = sources[update.source].tensor;
      return written.defined() && written.impl().storage == argument->impl().storage;
    };
    const auto sets_its_gradient = [&](const GradientEffect& effect) {
      return same_handle(source_tensor(sources, effect.source, arguments), *argument);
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

std::vector<Tensor> Compilation::run_forward(const std::vector<Argument>& arguments) {
  std::vector<Tensor> sources = bind(forward_->program(), arguments);
  // The last call's gradients go first, so that their memory can take the new ones.
  for (const GradientEffect& effect : trace_.gradient_effects) {
    source_tensor(trace_.flow.sources, effect.source, arguments).impl().grad = {};
  }
  if (trace_.draws == 0) return forward_->run(std::move(sources));
  uint64_t& counter = random_counter();
  if (std::exchange(counter_on_device_, std::nullopt) != counter) {
    backend(trace_.device).upload(address(random_counter_), &counter, sizeof counter);
  }
  std::vector<Tensor> results = forward_->run(std::move(sources));
  counter_on_device_ = counter += trace_.draws;
  return results;
}

void Compilation::record_backward(const std::vector<Argument>& arguments,
                                  const std::vector<Tensor>& results) const {
  const Program& program = backward_->program();
  std::vector<Tensor> sources = bind(program, arguments);
  std::vector<Tensor> watched;
  std::vector<std::pair<int, size_t>>
      seeds;  // A source, and which of the node's outputs it is for.
  const std::vector<int>& positions = trace_.differentiable_results;
  for (const int source : sources_used(program)) {
    const auto& [role, position, tensor] = program.sources[source];
    if (role == Role::Saved) sources[source] = alias(results[position]);
    if (role == Role::Seed) {
      seeds.emplace_back(source, std::ranges::find(positions, position) - positions.begin());
    } else {
      watched.push_back(sources[source]);
    }
  }
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<TensorType> types;
  for (const int source : trace_.differentiable_sources) {
    inputs.push_back(source_tensor(trace_.flow.sources, source, arguments));
  }
  for (const int position : positions) {
    outputs.push_back(results[position]);
    types.push_back(type_of(results[position]));
  }

  const auto node = record_node("a compiled function", inputs, outputs);
  node->watch(watched);
  node->backward = [context = backward_, sources, seeds, types](
                       const auto& /*self*/, const Inputs& grads, const auto& /*needed*/) {
    if (grad_enabled()) {
      fail(
          "grad: create_graph cannot reach into a compiled function; call grad() inside it "
          "instead");
    }
    std::vector<Tensor> bound = sources;
    for (const auto& [source, output] : seeds) {
      const auto& [shape, dtype, device] = types[output];
      bound[source] = grads[output].defined() ? grads[output] : zeros(shape, {dtype, device});
    }
    return context->run(std::move(bound));
  };
}

int64_t Compilation::captures_made() const {
  return forward_->captures_made() + (backward_ ? backward_->captures_made() : 0);
}

void Compilation::describe(CompileReport& report) const {
  for (const auto& context : {forward_, backward_}) {
    if (!context) continue;
    const Program& program = context->program();
    for (const Step& step : program.steps) report.kernels.push_back(step.name);
    for (const Buffer& buffer : program.buffers) {
      if (buffer.place != Buffer::Place::Source) report.buffers.push_back(buffer.type.shape);
    }
    report.arena_bytes += program.arena_bytes;
  }
}

}  // namespace edgefuse::detail
