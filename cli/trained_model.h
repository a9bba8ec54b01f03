#pragma once

#include <memory>
#include <optional>

#include <edgefuse/compile/predictor.h>
#include <edgefuse/train/checkpoint.h>

#include "arguments.h"

namespace edgefuse::cli {

/// The model that --checkpoint or --weights names.
struct TrainedModel {
  TrainedModel(const TrainedFlags& files, const ModelFlags& flags);

  /// How to read data for it to predict: as in training, but for what it has no use for.
  LoadOptions load_options() const;
  /// Throws unless the model can take this data. Leaves of its edges' data only what the model
  /// reads.
  void fit_to(Dataset& data) const;
  /// Of all nodes, graphs or pairs, on the data's device. The CPU runs any `kernels`, for nodes.
  Tensor outputs(const Dataset& data, const CompileOptions& options,
                 const std::string& kernels) const;
  PredictorOptions predictor_options(bool edge_weights) const;
  /// As weights, which keep the task.
  void save(const std::string& file) const;

  std::optional<Checkpoint> checkpoint;
  std::optional<Task> task;  ///< Unless the weights come from elsewhere.
  std::unique_ptr<ConvStack> model;
};

}  // namespace edgefuse::cli
