#pragma once

// How to make a built-in model's inputs and read its outputs, as text that is saved with its
// weights.

#include <optional>
#include <string>
#include <vector>

#include <edgefuse/datasets/load_options.h>
#include <edgefuse/layers/models/models.h>

namespace edgefuse::detail {

/// Weights from elsewhere have none of these, and exports of format 1 have only the task.
struct ModelMetadata {
  std::optional<Task> task;
  std::vector<std::string> class_names;
  std::optional<LoadOptions> preprocessing;
};

/// Does nothing to a model that is not built in.
void attach_metadata(Module& model, const ModelMetadata& metadata);
ModelMetadata metadata_of(const ConvStack& model);

}  // namespace edgefuse::detail
