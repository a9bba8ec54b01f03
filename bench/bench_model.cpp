#include <utility>

#include <edgefuse/bench/probe.h>
#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/optim/adam.h>
#include <edgefuse/train/time_calls.h>

namespace edgefuse {
namespace {

class PhaseTimer {
 public:
  PhaseTimer(Device device, const TimingOptions& options) : device_(device), options_(options) {}

  Timings operator()(
      const std::function<void()>& phase, const std::function<void()>& prepare = [] {}) const {
    const auto then_wait = [&](const std::function<void()>& action) {
      return [&] {
        action();
        device_.synchronize();
      };
    };
    detail::time_calls(options_.warmup, 0, then_wait(phase), prepare);
    return detail::time_calls(options_.iterations, 0, then_wait(phase), then_wait(prepare));
  }

 private:
  Device device_;
  const TimingOptions& options_;
};

// On copies, so that the model learns nothing.
Timings time_optimizer(std::vector<Tensor> parameters, const CompileOptions& how,
                       const PhaseTimer& time) {
  for (Tensor& parameter : parameters) {
    parameter = parameter.detach().clone().set_requires_grad();
    parameter.sum().backward();
  }
  Adam adam(parameters);
  auto step = compile([&] { adam.step(); }, {.mode = how.mode,
                                             .opt_level = how.opt_level,
                                             .disable = how.disable,
                                             .backend = how.backend});
  return time([&] { step(); });
}

}  // namespace

PhaseTimes bench(const Contender& contender, const ModelInput& input,
                 const TimingOptions& options) {
  detail::at_least(0, options.warmup, "bench: warmup");
  detail::at_least(1, options.iterations, "bench: iterations");
  if (!input.x.defined()) fail("bench: the input x is an undefined tensor");
  const std::vector<Tensor> parameters =
      detail::tensors_of(detail::learned_parameters(contender.model));
  const bool learns = !options.forward_only && !parameters.empty();
  const GradMode history(learns);
  const PhaseTimer time(input.x.device(), options);
  auto forward =
      compile([&] { return detail::call_on(contender.model, input); }, contender.compile);

  PhaseTimes times;
  detail::without_side_effects(contender.model, [&] {
    times.forward = time([&] { forward(); });
    if (!learns) return;
    Tensor total;
    times.backward =
        time([&] { grad(std::exchange(total, {}), parameters); }, [&] { total = forward().sum(); });
    times.both = time([&] { grad(forward().sum(), parameters); });
    times.optimizer = time_optimizer(parameters, contender.compile, time);
  });
  return times;
}

std::string to_string(const PhaseTimes& times) {
  std::string table = fmt::format("{:<10}{:>12}{:>12}\n", "phase", "median ms", "spread ms");
  for (const auto& [name, phase] : detail::phases_of(times)) {
    if (phase)
      table +=
          fmt::format("{:<10}{:>12.3f}{:>12.3f}\n", name, phase->median_ms(), phase->spread_ms());
  }
  return table;
}

}  // namespace edgefuse
