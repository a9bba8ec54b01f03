// Neighbour lists, and steps of molecular dynamics.
//
//     dynamics lists
//         Fails if an atom costs over twice as much among a million as among 10,000.
//     dynamics step MODEL ATOMS [profile]
//         Prints ms a step in tf32, for dynamics.py, and writes ATOMS.after.

#include <cmath>

#include <fmt/format.h>

#include <edgefuse/train/time_calls.h>

#include "support.h"
#include "velocity_verlet.h"

namespace edgefuse::benchmarks {
namespace {

// As dense as water's atoms, which gives 52 neighbours within 5 Å.
bool time_lists(Device device) {
  print_header(device, "Compiled, in a triclinic cell, in ms",
               {"Atoms", "Edges", "Within 5 Å", "16 nearest"});
  std::vector<std::array<double, 2>> costs;
  for (const int64_t atoms : {10'000, 100'000, 1'000'000}) {
    const Tensor cell = tensor<float>({1, 0, 0, 0.3, 1, 0, 0.1, -0.2, 1}, {3, 3}).to(device) *
                        std::cbrt(10. * atoms);
    const Tensor positions = matmul(rand({atoms, 3}, {.device = device}), cell);
    int64_t edges = 0;
    const auto ms = [&](double cutoff, int64_t most) {
      auto list = compile([&](const Tensor& x) {
        return neighbor_list(x, cutoff, {.max_num_neighbors = most, .cell = cell, .capacity = 56})
            .shifts;
      });
      for (int warm = 0; warm < 3; ++warm) edges = list(positions).size(0);
      return detail::time_calls(5, 0, [&] { list(positions), device.synchronize(); }).median_ms();
    };
    const double nearest = ms(INFINITY, 16), within = ms(5, INT64_MAX);
    print_row({fmt::to_string(atoms), fmt::to_string(edges), fmt::format("{:.3f}", within),
               fmt::format("{:.3f}", nearest)});
    costs.push_back({within / static_cast<double>(atoms), nearest / static_cast<double>(atoms)});
  }
  return costs.back()[0] < 2 * costs.front()[0] && costs.back()[1] < 2 * costs.front()[1];
}

void time_steps(Device device, const Words& words) {
  constexpr int kSteps = 10;
  set_precision(Precision::Tf32);
  ExportedModel model(words[1]);
  model.to(device);
  TensorDict atoms = read_safetensors(words[2]).tensors;
  for (auto& [name, input] : atoms) input = input.to(device);
  VelocityVerlet system(model, atoms, 0.01);
  auto step = compile([&] { return system.step(); }, {.fullgraph = true});
  const auto steps = [&] {
    for (int i = 0; i < kSteps; ++i) step();
    device.synchronize();
  };
  steps();
  write_safetensors(words[2] + ".after", {{{"velocities", system.velocities()}}});
  fmt::print("{}\n", detail::time_calls(device.is_cuda() ? 9 : 1, 0, steps).median_ms() / kSteps);
  if (words.size() < 4) return;
  Profiler profiler(device, {.schedule = {.warmup = 1, .active = 4}});
  for (int i = 0; i < 5; ++i) step(), profiler.step();
  fmt::print("{}{}", profiler.stop().table({.group_by = GroupBy::Shapes, .rows = 0}),
             step.explain());
}

bool run(Device device, const Words& words) {
  if (words == Words{"lists"}) return time_lists(device);
  if (words.size() < 3 || words[0] != "step")
    throw Error("give lists, or step MODEL ATOMS [profile]");
  time_steps(device, words);
  return true;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
