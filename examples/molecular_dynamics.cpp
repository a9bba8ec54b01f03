// Runs molecular dynamics with an exported potential, such as train_potential's, and tells how well
// the energy is kept. The atoms are the model's sample, or else its inputs in a file of their own.
//
//     molecular_dynamics MODEL.safetensors [STEPS=10000] [TIME_STEP=0.002] [ATOMS.safetensors]

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "velocity_verlet.h"

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  if (argc < 2) throw ef::Error("give an exported model");
  const ef::Device device = ef::Device::best();
  ef::ExportedModel model(argv[1]);
  model.to(device);
  if (!model.sample_inputs().contains("pos") || !model.sample_outputs().contains("forces"))
    throw ef::Error("the model must take `pos`, and give `energy` and `forces`");
  ef::TensorDict atoms = argc > 4 ? ef::read_safetensors(argv[4]).tensors : model.sample_inputs();
  for (auto& [name, input] : atoms) input = input.to(device);

  VelocityVerlet system(model, atoms, argc > 3 ? std::stod(argv[3]) : 0.002);
  auto step = ef::compile([&] { return system.step(); }, {.fullgraph = true});
  const int steps = argc > 2 ? std::stoi(argv[2]) : 10000;
  if (steps < 1) throw ef::Error("give at least one step");
  double first = 0, strayed = 0, kinetic = 0;
  for (int i = 0; i < steps; ++i) {
    const std::vector<double> energies = step().to_vector<double>();
    if (i == 0) first = energies[0] + energies[1];
    strayed = std::max(strayed, std::abs(energies[0] + energies[1] - first));
    kinetic += energies[1] / steps;
  }
  std::printf("in %d steps, the total energy strays by %.1e of the mean kinetic energy\n", steps,
              strayed / kinetic);
} catch (const std::exception& error) {
  std::fprintf(stderr, "molecular_dynamics: %s\n", error.what());
  return 2;
}
