#include <algorithm>
#include <cmath>
#include <new>

#include <edgefuse/bench/agreement.h>
#include <edgefuse/bench/epoch.h>
#include <edgefuse/bench/report/suite_fields.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/program/modes.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/random.h>

namespace edgefuse {
namespace {

/// Runs `action`. Returns the error if memory ran out, else nothing.
std::string memory_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const OutOfMemory& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory on the host";
  }
  return {};
}

class PrecisionScope {
 public:
  explicit PrecisionScope(Precision chosen) { set_precision(chosen); }
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope() { set_precision(previous_); }

 private:
  Precision previous_ = precision();
};

// Products round their operands to 24, 11 and 8 bits.
double usual_rtol(Precision chosen, Device device) {
  if (chosen == Precision::Fp32 || !device.is_cuda()) return 1e-4;
  return chosen == Precision::Tf32 ? 1e-2 : 5e-2;
}

Gains gains_of(const SuiteCase& result, const std::vector<SuiteCase>& all) {
  const auto time_of = [&](Mode mode, bool prune) -> std::optional<double> {
    for (const SuiteCase& other : all) {
      const CompileOptions& how = other.options.compile;
      if (how.mode == mode && how.prune == prune && other.cost) return other.cost->epoch_ms;
    }
    return std::nullopt;
  };
  using detail::ratio;
  const Mode mode = result.options.compile.mode;
  const Mode untuned = detail::captures(mode) ? Mode::Captured : Mode::Fused;
  Gains gains{.fusion = ratio(time_of(Mode::Eager, false), time_of(Mode::Fused, false))};
  if (untuned != Mode::Fused)
    gains.capture = ratio(time_of(Mode::Fused, false), time_of(untuned, false));
  if (mode != untuned) gains.tuning = ratio(time_of(untuned, false), time_of(mode, false));
  if (result.options.compile.prune)
    gains.pruning = ratio(time_of(mode, false), time_of(mode, true));
  return gains;
}

/// One model's cases in one precision.
class Round {
 public:
  Round(const SuiteModel& model, Device device, const SuiteOptions& options, Precision chosen)
      : model_(model), device_(device), options_(options), precision_(chosen) {}

  std::vector<SuiteCase> run(const Dataset& data, const std::string& load_error) const {
    const PrecisionScope scope(precision_);
    std::vector<SuiteCase> cases = plan(data.name);
    for (SuiteCase& result : cases) {
      announce("timing", result);
      result.error =
          !load_error.empty() ? load_error : memory_error_of([&] { time(result, data); });
    }
    const auto eager = std::ranges::find_if(cases, detail::is_eager);
    const bool compares = options_.compare && eager->cost;
    for (SuiteCase& result : cases) {
      if (detail::is_eager(result) || !result.cost) continue;
      result.gains = gains_of(result, cases);
      if (compares) result.eager = eager->cost;
    }
    if (compares) check(cases, *eager, data);
    if (adds_eager()) cases.erase(eager);
    return cases;
  }

 private:
  bool adds_eager() const {
    return options_.compare && std::ranges::count(options_.modes, Mode::Eager) == 0 &&
           !options_.bench.compile.disable;
  }

  std::vector<SuiteCase> plan(const std::string& graph) const {
    std::vector<Mode> modes = options_.modes;
    if (adds_eager()) modes.insert(modes.begin(), Mode::Eager);
    if (options_.bench.compile.disable) modes = {Mode::Eager};
    std::vector<SuiteCase> cases;
    for (const Mode mode : modes) {
      for (const bool prune : mode == Mode::Eager ? std::vector{false} : options_.prune) {
        BenchOptions bench = options_.bench;
        bench.compile.mode = mode;
        bench.compile.prune = prune;
        bench.kernel_time = bench.kernel_time || options_.compare;
        cases.push_back(
            {model_.name, graph, device_.description(), bench, precision_, options_.cache});
      }
    }
    return cases;
  }

  void announce(const char* action, const SuiteCase& result) const {
    if (options_.on_start)
      options_.on_start(fmt::format("{} {}, {}", action, model_.name, detail::case_name(result)));
  }

  std::unique_ptr<Module> fresh_model(const Dataset& data) const {
    manual_seed(options_.seed);
    return model_.build(data);
  }

  void time(SuiteCase& result, const Dataset& data) const {
    std::optional<detail::EmptyKernelCache> empty;
    if (options_.cache == KernelCache::Cold) empty.emplace();
    if (options_.cache == KernelCache::Warm && !detail::is_eager(result)) {
      const Dataset placed = data.to(device_);
      detail::Epoch(fresh_model(data), model_.adam, placed, result.options)();
    }
    result.cost = bench_epoch([&] { return fresh_model(data); }, model_.adam, data.to(device_),
                              result.options);
  }

  // After all the timing, so that what it compiles and holds counts for none of the cases.
  void check(std::vector<SuiteCase>& cases, const SuiteCase& eager, const Dataset& data) const {
    if (std::ranges::none_of(cases,
                             [](const SuiteCase& result) { return result.eager.has_value(); }))
      return;
    const Tolerance tolerance{options_.rtol.value_or(usual_rtol(precision_, device_)),
                              options_.atol.value_or(Tolerance{}.atol)};
    const Dataset placed = data.to(device_);
    const std::unique_ptr<Module> model = fresh_model(data);
    model->to(device_);
    const detail::Observations expected = [&] {
      // A reference that rounds can flip a ReLU, and so fail a case that is more exact than itself.
      const PrecisionScope exact(Precision::Fp32);
      return detail::observe_epoch(*model, placed, eager.options);
    }();
    for (SuiteCase& result : cases) {
      if (!result.eager) continue;
      announce("checking", result);
      result.agreement = detail::agreement_of(detail::observe_epoch(*model, placed, result.options),
                                              expected, tolerance);
    }
  }

  const SuiteModel& model_;
  Device device_;
  const SuiteOptions& options_;
  Precision precision_;
};

}  // namespace

std::optional<int64_t> SuiteCase::break_even_epochs() const {
  if (!cost || !eager || cost->epoch_ms >= eager->epoch_ms) return std::nullopt;
  return std::llround(std::ceil(1e3 * cost->compile_seconds / (eager->epoch_ms - cost->epoch_ms)));
}

std::vector<SuiteCase> run_suite(const SuiteModel& model, Device device,
                                 const SuiteOptions& options) {
  if (!model.load || !model.build) fail("run_suite: {} needs both load and build", model.name);
  Dataset data;
  const std::string load_error = memory_error_of([&] { data = model.load(); });
  std::vector<SuiteCase> all;
  for (const Precision chosen : options.precisions) {
    for (SuiteCase& result : Round(model, device, options, chosen).run(data, load_error))
      all.push_back(std::move(result));
  }
  return all;
}

}  // namespace edgefuse
