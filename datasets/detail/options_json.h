#pragma once

#include <string>

#include <edgefuse/datasets/load_options.h>

namespace edgefuse::detail {

/// As files keep it: without data_dir and map_features, which suit only one machine.
std::string to_json_text(const LoadOptions& options);
LoadOptions load_options_from(const std::string& json);

Task task_named(const std::string& name);

}  // namespace edgefuse::detail
