#pragma once

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/compile/jit/kernel_cache.h>

namespace edgefuse::detail {

/// Builds C++ as a shared library with the system's compiler, or finds it in the kernel cache.
/// The compiler is EDGEFUSE_CXX, else the one that built edgefuse, else c++.
CachedBinary host_library(const std::string& source, const std::vector<std::string>& flags);

/// The address of the function `name` in a library, which stays loaded while the pointer lives.
std::shared_ptr<void> load_function(const std::filesystem::path& file, const std::string& name);

inline std::shared_ptr<void> load_host_function(const std::string& source, const std::string& name,
                                                const std::vector<std::string>& flags) {
  return load_function(host_library(source, flags).file, name);
}

}  // namespace edgefuse::detail
