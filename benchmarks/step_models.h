#pragma once

#include <map>
#include <memory>

#include <edgefuse/edgefuse.h>

// The models of step_jobs.py, with the same names for their weights.
namespace edgefuse::benchmarks {

using NamedTensors = std::map<std::string, Tensor>;

class StepModel : public Module {
 public:
  /// It builds its graphs from the batch's plain tensors.
  virtual Tensor loss(const NamedTensors& batch) = 0;
};

/// For "molecules", "forces" or "mesh".
std::unique_ptr<StepModel> model_for(const std::string& job);

}  // namespace edgefuse::benchmarks
