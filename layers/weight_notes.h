#pragma once

#include <filesystem>

#include <edgefuse/core/module.h>
#include <edgefuse/core/settings.h>

namespace edgefuse::detail {

/// save_weights(), with more settings beside the model's own.
void save_weights_with(const Settings& notes, const Module& model,
                       const std::filesystem::path& path);

/// All of those, read back.
Settings settings_in_weights(const std::filesystem::path& path);

}  // namespace edgefuse::detail
