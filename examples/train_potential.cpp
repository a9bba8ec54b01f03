// Trains SchNet or PaiNN on the energies and forces of a Lennard-Jones crystal in sheared cells,
// and exports it in float64 for molecular_dynamics. The neighbour list is part of the compiled
// step.
//
//     train_potential schnet|painn OUT.safetensors [STEPS=2000]

#include <cmath>
#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

#include "potentials.h"

namespace ef = edgefuse;

namespace {

constexpr double kCutoff = 2, kSide = 3.2;  // In units of sigma.
constexpr int64_t kAtoms = 32, kCrystals = 8;

using Energies = std::function<ef::Tensor(const ef::Tensor& elements, const ef::NeighborList&)>;

ef::Tensor lennard_jones(const ef::Tensor& /*elements*/, const ef::NeighborList& near) {
  const ef::Tensor lengths = ef::norm(near.vectors, 1), sixth = ef::pow(lengths, -6);
  return near.graph.sum(2 * sixth * (sixth - 1) * potentials::envelope(lengths, kCutoff));
}

/// Face-centred cubic crystals, with their cells strained and their atoms shaken.
ef::TensorDict crystals(int64_t count, ef::Device device) {
  std::vector<float> sites;
  for (int site = 0; site < 64; ++site) {
    const int x = site % 4, y = site / 4 % 4, z = site / 16;
    if ((x + y + z) % 2 == 0) sites.insert(sites.end(), {0.25F * x, 0.25F * y, 0.25F * z});
  }
  const ef::Tensor cell = kSide * (ef::eye(3) + 0.02 * ef::randn({count, 3, 3}));
  const ef::Tensor pos =
      ef::matmul(ef::tensor(sites, {kAtoms, 3}), cell) + ef::uniform({count, kAtoms, 3}, 0.09);
  return {{"pos", pos.reshape({-1, 3}).to(device)},
          {"cell", cell.to(device)},
          {"elements", ef::full({count * kAtoms}, 18, {ef::DType::Int64, device})}};
}

ef::TensorDict energy_and_forces(const Energies& energies, const ef::TensorDict& atoms,
                                 const ef::Membership& batch = {}) {
  const ef::Tensor pos = atoms.at("pos").detach().set_requires_grad();
  const ef::NeighborList near =
      ef::neighbor_list(pos, kCutoff, {.batch = batch, .cell = atoms.at("cell"), .capacity = 48});
  const ef::Tensor energy = batch.sum(energies(atoms.at("elements"), near));
  return {{"energy", energy},
          {"forces", -ef::grad(energy.sum(), {pos}, {.create_graph = true})[0]}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string name = argc > 2 ? argv[1] : "";
  if (name != "schnet" && name != "painn")
    throw ef::Error("give schnet or painn, and a file to write");
  const ef::Device device = ef::Device::best();
  const std::unique_ptr<potentials::Potential> model =
      name == "schnet"
          ? std::unique_ptr<potentials::Potential>(new potentials::SchNet(32, 2, kCutoff))
          : std::make_unique<potentials::PaiNN>(32, 2, kCutoff);
  model->to(device);
  const Energies learned = [&](const auto& elements, const auto& near) {
    return model->energies(elements, near);
  };

  const ef::Membership batch(
      ef::floor(ef::arange(kCrystals * kAtoms, device) / kAtoms).to(ef::DType::Int32), kCrystals);
  ef::Adam adam(model->parameters(), {.lr = 5e-3});
  auto step = ef::compile(
      [&](const ef::TensorDict& atoms) {
        const ef::TensorDict truth = energy_and_forces(lennard_jones, atoms, batch);
        const ef::TensorDict guess = energy_and_forces(learned, atoms, batch);
        adam.zero_grad();
        (ef::mse_loss(guess.at("forces"), truth.at("forces").detach()) +
         ef::mse_loss(guess.at("energy") / kAtoms, truth.at("energy").detach() / kAtoms))
            .backward();
        adam.step();
      },
      {.fullgraph = true});
  const int steps = argc > 3 ? std::stoi(argv[3]) : 2000;
  for (int i = 0; i < steps; ++i) {
    adam.set_learning_rate(5e-3 * (steps - i) / steps);
    step(crystals(kCrystals, device));
  }

  ef::TensorDict atoms = crystals(1, device);
  const ef::Tensor truth = energy_and_forces(lennard_jones, atoms).at("forces");
  const ef::Tensor error = energy_and_forces(learned, atoms).at("forces") - truth;
  std::printf("compilations %d, forces on a new crystal are off by %.1f%%\n",
              static_cast<int>(step.report().compilations),
              100 * (ef::norm(error) / ef::norm(truth)).item());

  model->to(ef::DType::Float64);
  atoms["pos"] = atoms["pos"].to(ef::DType::Float64);
  atoms["cell"] = atoms["cell"].to(ef::DType::Float64).squeeze(0);
  ef::export_function(
      [&](const ef::TensorDict& given) { return energy_and_forces(learned, given); }, atoms,
      argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "train_potential: %s\n", error.what());
  return 2;
}
