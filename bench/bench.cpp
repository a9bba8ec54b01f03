#include <algorithm>
#include <cmath>

#include <edgefuse/bench/epoch.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/train/time_calls.h>

namespace edgefuse {
namespace {

constexpr int64_t kLeastTimedEpochs = 3;
constexpr int64_t kMostProfiledEpochs = 15;

}  // namespace

EpochCost bench_epoch(const Recipe& recipe, const Dataset& data, const BenchOptions& options) {
  return bench_epoch([&] { return recipe.build(data); }, recipe.adam, data, options);
}

EpochCost bench_epoch(const std::function<std::unique_ptr<Module>()>& build,
                      const AdamOptions& adam_options, const Dataset& data,
                      const BenchOptions& options) {
  if (!std::isfinite(options.seconds) || options.seconds < 0) {
    fail("cannot time epochs for {} seconds", options.seconds);
  }
  detail::at_least(0, options.iterations, "bench_epoch: iterations");
  const Device device = data.device();
  reset_peak_bytes(device);

  const Stopwatch setup;
  detail::Epoch epoch(build(), adam_options, data, options);
  epoch.warm_up();
  const double setup_seconds = setup.seconds();

  const DeviceStats before = device_stats(device);
  const Timings times =
      options.iterations > 0
          ? detail::time_calls(options.iterations, 0, std::ref(epoch))
          : detail::time_calls(kLeastTimedEpochs, options.seconds, std::ref(epoch));
  const DeviceStats after = device_stats(device);

  const CompileReport report = epoch.report();
  const int64_t epochs = std::ssize(times.milliseconds);
  EpochCost cost{.epoch_ms = times.median_ms(),
                 .times = times,
                 .setup_seconds = setup_seconds,
                 .compile_seconds = report.compile_seconds,
                 .peak_bytes = after.peak_bytes,
                 .kernels = (after.kernels - before.kernels) / epochs,
                 .graph_launches = (after.graph_launches - before.graph_launches) / epochs,
                 .pruned = report.pruned,
                 .sparse_features = report.sparse_features};
  if (options.kernel_time)
    cost.kernel_ms = epoch.profile(std::min(epochs, kMostProfiledEpochs)).median_step().kernel_ms;
  return cost;
}

}  // namespace edgefuse
