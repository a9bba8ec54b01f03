#pragma once

#include <optional>

#include <edgefuse/bench/bench.h>
#include <edgefuse/bench/probe.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/train/epochs/dataset_function.h>

namespace edgefuse::detail {

/// The work that bench_epoch() times, with a model of its own.
class Epoch {
 public:
  /// `data` must outlive it.
  Epoch(std::unique_ptr<Module> model, const AdamOptions& adam, const Dataset& data,
        const BenchOptions& options);
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;

  /// Runs one, and waits for it.
  void operator()();
  /// Runs enough to compile and capture.
  void warm_up();
  /// Runs `steps` under the profiler, after one to start that.
  Profile profile(int64_t steps);
  CompileReport report() const { return function_.report(); }

 private:
  Device device_;
  std::unique_ptr<Module> model_;
  std::optional<Adam> adam_;
  DatasetFunction function_;
};

/// What such an epoch computes before its update, from the same rows, so that it is pruned alike.
Observations observe_epoch(Module& model, const Dataset& data, const BenchOptions& options);

}  // namespace edgefuse::detail
