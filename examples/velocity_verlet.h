#pragma once

#include <edgefuse/serving.h>

/// Atoms of unit mass, moved by an exported model that gives "energy" and "forces" for "pos".
class VelocityVerlet {
 public:
  /// `atoms` are the model's inputs, on its device. They start at rest.
  VelocityVerlet(edgefuse::ExportedModel& model, edgefuse::TensorDict atoms, double time_step)
      : model_(model), atoms_(std::move(atoms)), time_step_(time_step) {
    atoms_["pos"] = atoms_["pos"].clone();
    velocities_ = edgefuse::zeros_like(atoms_["pos"]);
    forces_ = edgefuse::compile(model_)(atoms_).at("forces");
  }

  /// Gives the potential and the kinetic energy after it. Compiled, all of it is one CUDA graph.
  edgefuse::Tensor step() {
    const edgefuse::Tensor halfway = velocities_ + time_step_ / 2 * forces_;
    atoms_["pos"] += time_step_ * halfway;
    const edgefuse::TensorDict now = model_(atoms_);
    forces_.assign(now.at("forces"));
    velocities_.assign(halfway + time_step_ / 2 * now.at("forces"));
    return edgefuse::stack({now.at("energy").sum(), (velocities_ * velocities_).sum() / 2});
  }

  const edgefuse::Tensor& velocities() const { return velocities_; }

 private:
  edgefuse::ExportedModel& model_;
  edgefuse::TensorDict atoms_;
  double time_step_;
  edgefuse::Tensor velocities_, forces_;
};
