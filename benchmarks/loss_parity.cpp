// Compares the compiled training loss with eager's in fp32, and two compiled runs with each other.
//
//     loss_parity [WORKLOAD...=all]

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include <edgefuse/bench/workloads.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr int kSteps = 3;  // Later ones drift apart by rounding.
constexpr double kTolerance = 1e-5;

/// What a few training steps left behind. It is all on the host, so it holds no device memory.
struct Training {
  std::vector<float> losses;
  std::vector<float> weights;
  CompileReport report;
};

Training train(const Recipe& recipe, const Dataset& data, const CompileOptions& options) {
  manual_seed(0);
  ConvStack model(recipe.architecture, data.num_features(), data.num_classes(), recipe.model);
  model.to(data.device());
  Adam adam(model.parameters(), recipe.adam);
  auto step = compile([&] { return train_step(model, adam, data); }, options);

  Training training;
  for (int i = 0; i < kSteps; ++i) training.losses.push_back(step().item<float>());
  for (const Tensor& parameter : model.parameters()) {
    const auto values = parameter.detach().to_vector<float>();
    training.weights.insert(training.weights.end(), values.begin(), values.end());
  }
  training.report = step.report();
  return training;
}

/// NaN if any loss is, so that it fails the comparison.
double largest_difference(const Training& a, const Training& b) {
  double largest = 0;
  for (int i = 0; i < kSteps; ++i) {
    const double difference = std::abs(a.losses[i] - b.losses[i]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

bool same_bits(const Training& a, const Training& b) {
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  return std::ranges::equal(a.losses, b.losses, {}, bits, bits) &&
         std::ranges::equal(a.weights, b.weights, {}, bits, bits);
}

Dataset data_of(const Workload& workload) {
  if (workload.graph != "big") return load_workload_data(workload);
  // Eager mode stores every message, and the whole graph's do not fit.
  PowerLawOptions shape = kRedditShape;
  shape.pairs /= 10;
  Dataset data = power_law_graph(shape);
  data.name = "big, a tenth of the edges";
  return data;
}

bool check_workload(const Workload& workload, Device device) {
  const Dataset data = data_of(workload).to(device);
  const Training eager = train(workload.recipe, data, {.mode = Mode::Eager});
  bool passed = true;
  for (const bool prune : {false, true}) {
    const Training first = train(workload.recipe, data, {.prune = prune});
    const bool repeats = same_bits(first, train(workload.recipe, data, {.prune = prune}));
    const double difference = largest_difference(first, eager);
    const bool agrees = difference <= kTolerance;
    passed &= agrees && repeats;
    print_row({workload.name, data.name, prune ? "on" : "off", yes_or_no(first.report.pruned),
               yes_or_no(first.report.sparse_features), fmt::format("{:.6f}", eager.losses.back()),
               fmt::format("{:.1e}", difference), yes_or_no(agrees), yes_or_no(repeats)});
  }
  return passed;
}

bool check(Device device, const Words& arguments) {
  std::vector<Workload> chosen = workloads();
  if (!arguments.empty()) chosen.clear();
  for (const std::string& name : arguments) chosen.push_back(find_workload(name));

  print_header(device,
               fmt::format("{} training steps in fp32, from the same seed. Losses agree if they "
                           "are within {}; a rerun must repeat every bit of losses and weights.",
                           kSteps, kTolerance),
               {"Workload", "Graph", "Pruning", "Rows pruned", "Sparse features",
                "Eager's last loss", "Largest difference", "Agrees", "Repeats"});
  bool passed = true;
  for (const Workload& workload : chosen) passed &= check_workload(workload, device);
  return passed;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::check);
}
