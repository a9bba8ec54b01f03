#pragma once

#include <memory>
#include <optional>

#include <edgefuse/compile/predictor.h>
#include <edgefuse/layers/weights/weights.h>
#include <edgefuse/train/checkpoint/model_metadata.h>

#include "flags/arguments.h"

namespace edgefuse::cli {

/// What the flags say of the model in --weights.
ModelHints hints_from(const TrainedFlags& files, const ModelFlags& flags);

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

  std::unique_ptr<ConvStack> model;
  detail::ModelMetadata metadata;
  std::string data_checksum;  ///< Of what it was trained on. Only a checkpoint has one.
};

}  // namespace edgefuse::cli
