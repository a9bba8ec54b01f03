#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <edgefuse/compile/options.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/recipe.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {

/// What bench_epoch() runs, and for how long.
struct BenchOptions {
  CompileOptions compile;
  /// How long to time epochs for. At least three are timed.
  double seconds = 1;
  /// If not 0, times exactly so many instead.
  int64_t iterations = 0;
  /// Makes an epoch one evaluation pass that gives every node's logits.
  bool inference = false;
  /// Afterwards runs a few more under the profiler, for EpochCost::kernel_ms.
  bool kernel_time = false;
};

/// What one epoch costs.
struct EpochCost {
  double epoch_ms = 0;              ///< The median, after set-up.
  Timings times;                    ///< Of each timed epoch.
  std::optional<double> kernel_ms;  ///< The median of StepTime::kernel_ms.
  double setup_seconds = 0;         ///< Building the model, compiling, and four warm-up epochs.
  double compile_seconds = 0;       ///< The compiler's part of that.
  int64_t peak_bytes = 0;           ///< All that edgefuse held on the device, the data included.
  int64_t kernels = 0;              ///< An epoch, library calls included.
  int64_t graph_launches = 0;       ///< An epoch.
  /// What the compiler did, which may be less than the options allowed.
  bool pruned = false;
  bool sparse_features = false;
};

/// Times epochs of a new model on the data's device. An epoch is one training step with Adam, one
/// evaluation pass, and the validation accuracy read on the host.
EpochCost bench_epoch(const Recipe& recipe, const Dataset& data, const BenchOptions& options = {});

/// The same for a model of your own, which `build` makes on the CPU.
EpochCost bench_epoch(const std::function<std::unique_ptr<Module>()>& build,
                      const AdamOptions& adam_options, const Dataset& data,
                      const BenchOptions& options = {});

}  // namespace edgefuse
