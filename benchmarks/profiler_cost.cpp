// Checks that the profiler accounts for a step's time, and costs nothing while it is off.

#include <cmath>

#include <fmt/format.h>

#include <edgefuse/bench/epoch.h>
#include <edgefuse/bench/workloads.h>
#include <edgefuse/train/time_calls.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr double kMostUnaccounted = 0.10;
constexpr double kMostCost = 0.01;
constexpr int kRounds = 5;
constexpr double kSecondsATurn = 0.2;

bool check_case(const Workload& workload, const Dataset& data, Mode mode, bool fills_the_device) {
  BenchOptions options = short_timing();
  options.compile.mode = mode;
  detail::Epoch epoch(workload.recipe.build(data), workload.recipe.adam, data, options);
  epoch.warm_up();
  const auto time = [](const std::function<void()>& call) {
    return detail::time_calls(3, kSecondsATurn, call).median_ms();
  };
  std::vector<double> without, waiting, after;
  for (int round = 0; round < kRounds; ++round) {
    without.push_back(time(std::ref(epoch)));
    Profiler profiler(data.device(), {.schedule = {.wait = 1'000'000'000}});
    waiting.push_back(time([&] {
      epoch();
      profiler.step();
    }));
  }
  const StepTime recorded = epoch.profile(10).median_step();
  for (int round = 0; round < kRounds; ++round) after.push_back(time(std::ref(epoch)));

  const double step = median(without);
  const auto change = [&](double milliseconds) {
    return fmt::format("{:+.1f}%", 100 * (milliseconds / step - 1));
  };
  const bool met =
      std::max(median(waiting), median(after)) < (1 + kMostCost) * step &&
      (!fills_the_device || std::abs(recorded.kernel_ms / step - 1) <= kMostUnaccounted);
  print_row({workload.name, to_string(mode), fmt::format("{:.4f}", step),
             change(recorded.kernel_ms), change(median(waiting)), change(median(after)),
             change(recorded.wall_ms), yes_or_no(met)});
  return met;
}

bool check(Device device, const Words& /*arguments*/) {
  print_header(device, "An epoch with no profiler, and how the others differ from it",
               {"Workload", "Mode", "ms", "Union of kernels", "Waiting", "After recording",
                "Recording", "Met"});
  bool met = true;
  for (const std::string name : {"cora-gat", "mid-gat"}) {
    const Workload& workload = find_workload(name);
    const Dataset data = load_workload_data(workload).to(device);
    for (const Mode mode : {Mode::Captured, Mode::Eager})
      met = check_case(workload, data, mode, name == "mid-gat") && met;
  }
  return met;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::check);
}
