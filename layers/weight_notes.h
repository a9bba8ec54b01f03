#pragma once

#include <filesystem>

#include <edgefuse/core/settings.h>
#include <edgefuse/layers/weights.h>

namespace edgefuse::detail {

/// save_weights(), with more settings beside the model's own.
void save_weights_with(const Settings& notes, const Module& model,
                       const std::filesystem::path& path);

struct ModelAndSettings {
  std::unique_ptr<ConvStack> model;
  Settings settings;
};

/// load_model(), with all the settings that were saved.
ModelAndSettings load_model_and_settings(const std::filesystem::path& path,
                                         const ModelHints& hints);

}  // namespace edgefuse::detail
