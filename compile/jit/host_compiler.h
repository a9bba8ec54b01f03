#pragma once

#include <memory>
#include <string>
#include <vector>

namespace edgefuse::detail {

/// Builds C++ with the system's compiler, or finds it in the kernel cache, loads it, and gives the
/// address of the function `name`. The code stays loaded while the pointer lives.
///
/// The compiler is EDGEFUSE_CXX, else the one that built edgefuse, else c++.
std::shared_ptr<void> load_host_function(const std::string& source, const std::string& name,
                                         const std::vector<std::string>& flags);

}  // namespace edgefuse::detail
