// Times epochs on a mesh that outgrows the GPU's cache, with its nodes in order and shuffled.
//
//     locality [SIDE=1000]

#include <fmt/format.h>

#include <edgefuse/bench/workloads.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr double kMostWhenShuffled = 1.3;

/// A square of triangles, whose node i has the number numbers[i].
Dataset mesh(int64_t side, const Tensor& numbers) {
  std::vector<int64_t> from, to;
  for (int64_t node = 0; node + side + 1 < side * side; ++node) {
    for (const int64_t step : {int64_t{1}, side, side + 1}) {
      from.insert(from.end(), {node, node + step});
      to.insert(to.end(), {node + step, node});
    }
  }
  const int64_t nodes = side * side;
  const Tensor ends = stack({numbers.rows(tensor(from)), numbers.rows(tensor(to))});
  return {.name = "mesh",
          .x = randn({nodes, 128}),
          .graph = Graph(ends, nodes),
          .y = randint(0, 8, {nodes}),
          .train = arange(nodes / 2),
          .val = arange(nodes / 2) + nodes / 2};
}

bool check(Device device, const Words& arguments) {
  const auto side = static_cast<int64_t>(arguments.empty() ? 1000 : scale_named(arguments[0]));
  const Dataset in_order = mesh(side, arange(side * side)).to(device);
  const Dataset shuffled = mesh(side, randperm(side * side)).to(device);
  const BenchOptions constant = short_timing();
  BenchOptions argument = constant;
  argument.compile.dynamic = Dynamic::On;
  print_header(
      device, "Epochs in ms: tf32, all rows",
      {"Model", "In order", "Shuffled", "Shuffled, as an argument", "Set-up, s", "As an argument"});
  bool met = true;
  for (const char* name : {"mid-gcn", "mid-gat"}) {
    const Recipe& recipe = find_workload(name).recipe;
    const EpochCost best = bench_epoch(recipe, in_order, constant),
                    found = bench_epoch(recipe, shuffled, constant),
                    plain = bench_epoch(recipe, shuffled, argument);
    Words cells{name};
    for (const double figure :
         {best.epoch_ms, found.epoch_ms, plain.epoch_ms, found.setup_seconds, plain.setup_seconds})
      cells.push_back(fmt::format("{:.3g}", figure));
    print_row(cells);
    met &= found.epoch_ms <= kMostWhenShuffled * best.epoch_ms;
  }
  return met;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::check);
}
