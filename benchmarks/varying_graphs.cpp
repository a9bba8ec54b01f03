// Times an epoch on a constant graph, on the same graph as an argument, and on a new one each time.
//
//     varying_graphs [WORKLOAD...=cora-gat pubmed-gat mid-gat] [profile]

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include <edgefuse/bench/workloads.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr double kMostAsAnArgument = 1.3;
constexpr double kMostOnANewMidGraph = 1.6;

double median_ms(const std::function<Tensor()>& epoch, Device device, bool profiles) {
  constexpr int kWarmUps = 5, kTimed = 41;
  std::vector<double> times;
  for (int i = 0; i < kWarmUps + kTimed; ++i) {
    const auto start = std::chrono::steady_clock::now();
    epoch().item();
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    if (i >= kWarmUps) times.push_back(taken.count());
  }
  if (profiles) {
    Profiler profiler(device);
    epoch().item();
    fmt::print(stderr, "{}\n", profiler.stop().table({.rows = 40}));
  }
  std::ranges::sort(times);
  return times[kTimed / 2];
}

bool compare(const Workload& workload, Device device, bool profiles) {
  const Dataset data = load_workload_data(workload).to(device);
  const Recipe& recipe = workload.recipe;
  ConvStack model(recipe.architecture, data.num_features(), data.num_classes(), recipe.model);
  model.to(device);
  Adam adam(model.parameters(), recipe.adam);
  using T = const Tensor&;
  const auto epoch = [&](T x, const Graph& graph, T y, T train, T val) {
    model.train();
    const Tensor loss = cross_entropy(model(x, graph).rows(train), y.rows(train));
    adam.zero_grad();
    loss.backward();
    adam.step();
    model.eval();
    const NoGrad no_grad;
    return eq(model(x, graph).rows(val).argmax(1), y.rows(val)).to(DType::Float32).mean();
  };
  const auto on = [&](auto& function, const Graph& graph) {
    return function(data.x, graph, data.y, data.train, data.val);
  };
  CompileOptions options = short_timing().compile;
  options.sparse_features = SparseFeatures::Off;
  auto constant = compile([&] { return on(epoch, data.graph); }, options);
  options.dynamic = Dynamic::On;
  auto varying = compile(epoch, options);

  const Tensor ends = data.graph.edge_index();
  const double fixed = median_ms([&] { return constant(); }, device, profiles);
  const double given = median_ms([&] { return on(varying, data.graph); }, device, profiles);
  const double fresh =
      median_ms([&] { return on(varying, Graph(ends, data.x.size(0))); }, device, profiles);
  print_row({workload.name, fmt::format("{:.3g}", fixed), fmt::format("{:.3g}", given),
             fmt::format("{:.2f}", given / fixed), fmt::format("{:.3g}", fresh),
             fmt::format("{:.2f}", fresh / fixed)});
  return given <= kMostAsAnArgument * fixed &&
         (workload.graph != "mid" || fresh <= kMostOnANewMidGraph * fixed);
}

bool run(Device device, Words names) {
  const bool profiles = std::erase(names, "profile") > 0;
  if (names.empty()) names = {"cora-gat", "pubmed-gat", "mid-gat"};
  print_header(device, "Epochs in ms: tf32, dense features, all rows",
               {"Workload", "Constant graph", "As an argument", "Ratio", "A new graph in each call",
                "Ratio"});
  bool met = true;
  for (const std::string& name : names) met &= compare(find_workload(name), device, profiles);
  return met;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
