#pragma once

// The options of a model that its tensors cannot show, and how to settle them.

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/core/module/settings.h>
#include <edgefuse/layers/weights/sample.h>
#include <edgefuse/layers/weights/tensor_names.h>

namespace edgefuse::detail {

/// A file's tensors, and our settings among its metadata.
struct SavedWeights {
  TensorMap tensors;
  Settings settings;
};

/// Throws if the file is of a newer format.
SavedWeights read_weights(const std::filesystem::path& path);

/// A model with those weights, in evaluation mode. It takes defaults for what is not known.
std::unique_ptr<ConvStack> filled_model(const SavedWeights& saved, const ModelHints& hints);

/// The flags for all that neither the file nor the hints give, at the values that `model` has.
std::vector<std::string> assumed_flags(const ConvStack& model, const SavedWeights& saved,
                                       const ModelHints& hints);

struct SampleMatch {
  std::unique_ptr<ConvStack> model;
  bool after_log_softmax;  ///< The sample holds log-probabilities, and the model gives logits.
};

/// Tries each value of those options, and gives the models that reproduce the sample.
std::vector<SampleMatch> models_matching(const Sample& sample, const SavedWeights& saved,
                                         const ModelHints& hints,
                                         double tolerance = kSampleTolerance);

}  // namespace edgefuse::detail
