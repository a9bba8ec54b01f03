#pragma once

#include <string>

#include <edgefuse/datasets/load_options.h>

namespace edgefuse::detail {

/// All but the data folder, as files keep it.
std::string to_json_text(const LoadOptions& options);
LoadOptions load_options_from(const std::string& json);

Task task_named(const std::string& name);

}  // namespace edgefuse::detail
