// Times a stack of a user's own layer against the built-in GATv2, in the shape of mid-gatv2.
//
//     layer_overhead [SCALE=1]

#include <fmt/format.h>

#include <edgefuse/bench/workloads.h>
#include <edgefuse/core/fail.h>

#include "my_conv.h"
#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr double kLargestRatio = 1.3;

std::unique_ptr<Module> my_conv_stack(const ModelOptions& shape, const Dataset& data) {
  auto model = std::make_unique<Sequential>();
  int64_t width = data.num_features();
  for (int64_t layer = 1; layer < shape.layers; ++layer) {
    model->add<Dropout>(shape.dropout);
    model->add<MyConv>(width, shape.heads, shape.hidden);
    model->add<ELU>();
    width = shape.heads * shape.hidden;
  }
  model->add<Dropout>(shape.dropout);
  model->add<MyConv>(width, 1, data.num_classes());
  return model;
}

bool check(Device device, const Words& arguments) {
  if (arguments.size() > 1) fail("takes one scale at most, not {}", arguments.size());
  const double scale = arguments.empty() ? 1 : scale_named(arguments[0]);
  const Dataset graph = scaled_mid_graph(scale);
  const Recipe& recipe = find_workload("mid-gatv2").recipe;
  const EpochCost built_in = bench_epoch(recipe, graph.to(device), short_timing());

  // GATv2 adds its own loops, and both must sweep the same edges.
  Dataset looped = graph;
  looped.graph = add_self_loops(graph.graph);
  const EpochCost own = bench_epoch([&] { return my_conv_stack(recipe.model, looped); },
                                    recipe.adam, looped.to(device), short_timing());

  print_header(device,
               fmt::format("{} edges, all rows computed. MyConv may take {} times GATv2's time.",
                           graph.graph.num_edges(), kLargestRatio),
               {"Layer", "Epoch, ms", "Ratio", "Peak MiB", "Kernels"});
  for (const auto& [name, cost] : {std::pair{"GATv2", built_in}, {"MyConv", own}}) {
    print_row({name, fmt::format("{:.2f}", cost.epoch_ms),
               fmt::format("{:.2f}", cost.epoch_ms / built_in.epoch_ms),
               mebibytes(static_cast<double>(cost.peak_bytes)), std::to_string(cost.kernels)});
  }
  return own.epoch_ms <= kLargestRatio * built_in.epoch_ms;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::check);
}
