#include <algorithm>
#include <map>

#include <edgefuse/bench/probe.h>
#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/program/modes.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/module/module_outputs.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/train/checkpoint/snapshot.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/then_undo.h>

namespace edgefuse::detail {
namespace {

// Weighs every element differently, so that no gradient can hide. A plain sum would hide all that
// lies before a softmax.
Tensor weighted_total(const Tensor& output) {
  const Tensor steps = arange(output.numel(), output.device()).to(DType::Float64);
  return (output * cos(steps * 2.4).to(output.dtype()).reshape(output.shape())).sum();
}

std::vector<NamedTensor> outputs_of(Module& model, const ModelInput& input, Detail detail) {
  const ModuleOutputs seen;
  std::vector<NamedTensor> outputs;
  const Tensor result = call_on(model, input);
  if (!result.defined()) fail("the model returned an undefined tensor");
  std::map<std::string, int> calls;
  for (size_t i = 0; detail == Detail::EachModule && i + 1 < seen.all().size(); ++i) {
    const auto& [module, output] = seen.all()[i];
    const int call = ++calls[module];
    outputs.push_back(
        {fmt::format("output of {}{}", module.empty() ? "a module that is no child" : module,
                     call > 1 ? fmt::format(", call {}", call) : ""),
         output});
  }
  outputs.push_back({"output", result});
  return outputs;
}

}  // namespace

void without_side_effects(const Module& model, const std::function<void()>& action) {
  const Snapshot buffers({model.named_buffers()});
  const uint64_t counter = random_counter();
  then_undo(action, [&] {
    random_counter() = counter;
    // Even a write that changes nothing would make a Predictor of this model refuse.
    if (buffers.has_seen_writes()) buffers.restore();
  });
}

std::vector<NamedTensor> learned_parameters(const Module& model) {
  std::vector<NamedTensor> parameters = model.named_parameters();
  std::erase_if(parameters, [](const NamedTensor& named) { return !named.tensor.requires_grad(); });
  return parameters;
}

std::vector<Tensor> tensors_of(const std::vector<NamedTensor>& named) {
  std::vector<Tensor> tensors(named.size());
  std::ranges::transform(named, tensors.begin(), &NamedTensor::tensor);
  return tensors;
}

void record_results(const Module& model, const CompileOptions& options,
                    const std::function<std::vector<Tensor>()>& call, Observations& seen) {
  std::vector<Tensor> results;
  // Only a second call replays a graph.
  for (int calls = captures(options.mode) ? 2 : 1; calls > 0; --calls)
    without_side_effects(model, [&] { results = call(); });
  auto next = results.begin();
  for (NamedTensor& output : seen.outputs) output.tensor = *next++;
  for (NamedTensor& gradient : seen.gradients) gradient = {"gradient of " + gradient.name, *next++};
}

Observations observe(const Contender& contender, const ModelInput& input, Detail detail,
                     bool forward_only) {
  Observations seen;
  if (!forward_only) seen.gradients = learned_parameters(contender.model);
  std::ranges::reverse(seen.gradients);
  const GradMode history(!seen.gradients.empty());
  auto call = compile(
      [&] {
        seen.outputs = outputs_of(contender.model, input, detail);
        std::vector<Tensor> all = tensors_of(seen.outputs);
        for (Tensor& output : all) output = output.detach().clone();
        if (seen.gradients.empty()) return all;
        const std::vector<Tensor> gradients =
            grad(weighted_total(seen.outputs.back().tensor), tensors_of(seen.gradients));
        all.insert(all.end(), gradients.begin(), gradients.end());
        return all;
      },
      contender.compile);
  record_results(contender.model, contender.compile, [&] { return call(); }, seen);
  return seen;
}

std::array<std::pair<const char*, std::optional<Timings>>, 4> phases_of(const PhaseTimes& times) {
  return {{{"forward", times.forward},
           {"backward", times.backward},
           {"both", times.both},
           {"optimizer", times.optimizer}}};
}

}  // namespace edgefuse::detail
