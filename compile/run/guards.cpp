#include <algorithm>

#include <edgefuse/compile/run/guards.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

Guards::Guards(const std::vector<Argument>& arguments)
    : grad_enabled_(grad_enabled()), precision_(precision()) {
  for (const Argument& argument : arguments) {
    if (const auto* graph = std::get_if<Graph>(&argument)) {
      arguments_.emplace_back(*graph);
    } else {
      arguments_.emplace_back(kind_of(std::get<Tensor>(argument)));
    }
  }
}

Guards::TensorKind Guards::kind_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {true, type_of(tensor), tensor.requires_grad(), tensor.impl().producer != nullptr};
}

std::string Guards::argument_mismatch(size_t position, const Argument& argument) const {
  const auto& traced = arguments_[position];
  if (traced.index() != argument.index()) return "is of another kind";
  if (const auto* graph = std::get_if<Graph>(&argument)) {
    return graph->is(std::get<Graph>(traced)) ? "" : "is another graph";
  }
  const TensorKind& before = std::get<TensorKind>(traced);
  const TensorKind now = kind_of(std::get<Tensor>(argument));
  if (now == before) return "";
  if (now.defined != before.defined) return now.defined ? "is now given" : "is now undefined";
  if (now.type.device != before.type.device) return "is now on " + to_string(now.type.device);
  if (now.type == before.type) return "changed in whether it needs a gradient or has a history";
  return fmt::format("changed from {} to {}", to_string(before.type), to_string(now.type));
}

std::string Guards::mismatch(const Trace& trace, const std::vector<Argument>& arguments) const {
  if (arguments.size() != arguments_.size()) return "the number of arguments changed";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string change = argument_mismatch(i, arguments[i]);
    if (!change.empty()) return fmt::format("argument {} {}", i, change);
  }
  if (grad_enabled() != grad_enabled_) return "NoGrad was switched on or off";
  if (precision() != precision_) return "the precision changed";
  for (const auto& [flag, value] : trace.flags_read) {
    if (*flag != value) return "a module switched between train() and eval()";
  }
  for (const Closure& closure : trace.closures) {
    if (closure.tensor.requires_grad() != closure.requires_grad)
      return "a parameter was frozen or unfrozen";
  }
  for (const auto& [source, had_one] : trace.gradients_read) {
    if (source_tensor(trace.flow.sources, source, arguments).impl().grad.defined() != had_one) {
      return had_one ? "a gradient has been cleared" : "there is now a gradient to add to";
    }
  }
  return "";
}

bool closure_moved(const Trace& trace) {
  return std::ranges::any_of(trace.closures, [](const Closure& closure) {
    return closure.tensor.impl().storage != closure.snapshot.impl().storage;
  });
}

Tensor source_tensor(const std::vector<Source>& sources, int source,
                     const std::vector<Argument>& arguments) {
  const auto& [role, position, tensor] = sources[source];
  if (role == Source::Role::Passed) return std::get<Tensor>(arguments[position]);
  if (role == Source::Role::Gradient)
    return source_tensor(sources, position, arguments).impl().grad;
  return tensor;
}

}  // namespace edgefuse::detail
