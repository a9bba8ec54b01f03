#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace edgefuse::detail {

/// An environment variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// Where kernels, downloads and processed data are kept: EDGEFUSE_CACHE, else edgefuse under
/// XDG_CACHE_HOME or ~/.cache. It may not exist yet, and may not be writable.
std::filesystem::path cache_root();

/// Tells the user, on standard error, of something that they did not ask for.
void warn(const std::string& message);

}  // namespace edgefuse::detail
