#include <cmath>
#include <utility>
#include <vector>

#include <edgefuse/core/fail.h>
#include <edgefuse/profile/bench.h>
#include <edgefuse/train/dataset_function.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/node_classification.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

constexpr int kWarmUpEpochs = 4;
constexpr int64_t kLeastTimedEpochs = 3;

}  // namespace

EpochCost bench_epoch(const Recipe& recipe, const Dataset& data, const BenchOptions& options) {
  const auto build = [&] {
    return std::make_unique<ConvStack>(recipe.architecture, data.num_features(), data.num_classes(),
                                       recipe.model);
  };
  return bench_epoch(build, recipe.adam, data, options);
}

EpochCost bench_epoch(const std::function<std::unique_ptr<Module>()>& build,
                      const AdamOptions& adam_options, const Dataset& data,
                      const BenchOptions& options) {
  if (!std::isfinite(options.seconds) || options.seconds < 0) {
    fail("cannot time epochs for {} seconds", options.seconds);
  }
  check_trainable(data);
  if (!data.val.defined() || data.val.numel() == 0) {
    fail("cannot time an epoch on {}: it has no validation nodes (val_mask)", data.name);
  }
  const Device device = data.device();
  reset_peak_bytes(device);

  const Stopwatch setup;
  const std::unique_ptr<Module> model = build();
  model->to(device);
  Adam adam(model->parameters(), adam_options);
  detail::DatasetFunction epoch(
      data,
      [&](const Dataset& seen) {
        train_step(*model, adam, seen);
        return accuracy(predict(*model, seen).rows(seen.val), seen.y.rows(seen.val));
      },
      options.compile);
  for (int i = 0; i < kWarmUpEpochs; ++i) epoch().item();
  const double setup_seconds = setup.seconds();

  const DeviceStats before = device_stats(device);
  const Timings times =
      detail::time_calls(kLeastTimedEpochs, options.seconds, [&] { epoch().item(); });
  const DeviceStats after = device_stats(device);

  const CompileReport report = epoch.report();
  const int64_t epochs = std::ssize(times.milliseconds);
  return {.epoch_ms = times.median_ms(),
          .epochs_timed = epochs,
          .setup_seconds = setup_seconds,
          .compile_seconds = report.compile_seconds,
          .peak_bytes = after.peak_bytes,
          .kernels = (after.kernels - before.kernels) / epochs,
          .graph_launches = (after.graph_launches - before.graph_launches) / epochs,
          .pruned = report.pruned,
          .sparse_features = report.sparse_features};
}

}  // namespace edgefuse
