// Times mid-gcn and mid-gat on graphs of several sizes, to see that costs follow the edges.
//
//     scaling [SCALE...=0.1 0.3 1 3 10]

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <edgefuse/bench/workloads.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

// Time gets more room than memory, because a larger graph's rows fall out of the cache.
constexpr double kLargestTimeRatio = 2;
constexpr double kLargestMemoryRatio = 1.5;

struct Point {
  double scale = 1;
  double million_edges = 0;
  EpochCost cost;

  double ms_per_million() const { return cost.epoch_ms / million_edges; }
  double bytes_per_million() const { return static_cast<double>(cost.peak_bytes) / million_edges; }
};

/// Prints one workload's rows, and returns whether all are in step with the one nearest to scale 1.
bool print_series(const std::string& workload, const std::vector<Point>& points) {
  const Point& base = *std::ranges::min_element(
      points, {}, [](const Point& point) { return std::abs(std::log(point.scale)); });
  bool all_in_step = true;
  for (const Point& point : points) {
    const bool in_step =
        point.ms_per_million() <= kLargestTimeRatio * base.ms_per_million() &&
        point.bytes_per_million() <= kLargestMemoryRatio * base.bytes_per_million();
    all_in_step &= in_step;
    print_row({workload, fmt::format("{}", point.scale), fmt::format("{:.2f}", point.million_edges),
               fmt::format("{:.2f}", point.cost.epoch_ms),
               mebibytes(static_cast<double>(point.cost.peak_bytes)),
               fmt::format("{:.2f}", point.ms_per_million()), mebibytes(point.bytes_per_million()),
               yes_or_no(in_step)});
  }
  return all_in_step;
}

bool check(Device device, const Words& arguments) {
  std::vector<double> scales{0.1, 0.3, 1, 3, 10};
  if (!arguments.empty()) scales.clear();
  for (const std::string& word : arguments) scales.push_back(scale_named(word));

  std::map<std::string, std::vector<Point>> series{{"mid-gcn", {}}, {"mid-gat", {}}};
  for (const double scale : scales) {
    const Dataset data = scaled_mid_graph(scale);
    for (auto& [workload, points] : series) {
      points.push_back(
          {scale, static_cast<double>(data.graph.num_edges()) / 1e6,
           bench_epoch(find_workload(workload).recipe, data.to(device), short_timing())});
    }
  }

  print_header(device,
               fmt::format("All rows computed. In step: an edge costs at most {} times the time "
                           "and {} times the memory that it does at the scale nearest to 1.",
                           kLargestTimeRatio, kLargestMemoryRatio),
               {"Workload", "Scale", "Million edges", "Epoch, ms", "Peak MiB", "ms a million edges",
                "MiB a million edges", "In step"});
  bool passed = true;
  for (const auto& [workload, points] : series) passed &= print_series(workload, points);
  return passed;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::check);
}
