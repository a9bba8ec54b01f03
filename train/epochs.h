#pragma once

#include <memory>

#include <edgefuse/train/fit.h>
#include <edgefuse/train/objective.h>

namespace edgefuse::detail {

inline bool has_nodes(const Tensor& split) { return split.defined() && split.numel() > 0; }

/// What one fit() works with.
struct FitParts {
  Module& model;
  Optimizer& optimizer;
  const Dataset& data;
  const FitOptions& options;
  const Objective& objective;
};

/// How it passes over its data.
class Epochs {
 public:
  virtual ~Epochs() = default;
  /// Trains for one. Gives the training loss, and any validation loss and figure.
  virtual std::vector<double> run() = 0;
  /// Ends training. Gives the outputs for all nodes, on any device; those of nodes that are for
  /// neither validation nor testing may be missing.
  virtual Tensor final_outputs() = 0;
  virtual double compile_seconds() const = 0;
};

std::unique_ptr<Epochs> whole_graph_epochs(const FitParts& parts);
std::unique_ptr<Epochs> sampled_epochs(const FitParts& parts);

/// One step down the gradient of `loss`, summed over the processes of any job.
void descend(Module& model, Optimizer& optimizer, const Tensor& loss, const FitOptions& options);

}  // namespace edgefuse::detail
