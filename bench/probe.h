#pragma once

#include <array>

#include <edgefuse/bench/bench_model.h>

namespace edgefuse::detail {

/// Runs `action`, then puts back what calling a model changes: its buffers and the generator.
void without_side_effects(const Module& model, const std::function<void()>& action);

/// Those that are not frozen.
std::vector<NamedTensor> learned_parameters(const Module& model);
std::vector<Tensor> tensors_of(const std::vector<NamedTensor>& named);

/// What one call of a model computes. Each name says what its tensor is.
struct Observations {
  std::vector<NamedTensor> outputs;    ///< The model's own is last.
  std::vector<NamedTensor> gradients;  ///< The last parameter's is first, as in a backward pass.
};

/// Fills `seen`, which names outputs and parameters, from `call`, which returns those outputs and
/// then the gradients, compiled with `options`. It leaves no side effects.
void record_results(const Module& model, const CompileOptions& options,
                    const std::function<std::vector<Tensor>()>& call, Observations& seen);

enum class Detail : uint8_t { WholeModel, EachModule };

/// Calls the model once, without side effects, so that two such calls draw the same masks.
Observations observe(const Contender& contender, const ModelInput& input, Detail detail,
                     bool forward_only);

/// Each phase's name and times, which are unset where it did not run.
std::array<std::pair<const char*, std::optional<Timings>>, 4> phases_of(const PhaseTimes& times);

}  // namespace edgefuse::detail
