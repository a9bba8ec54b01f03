#pragma once

// CPU kernels for a machine that has no compiler. Each is a file named by the digest of its source
// and by the processors that it is for, so the compiler that built it does not matter.

#include <filesystem>
#include <vector>

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

void ship_kernels(const std::vector<KernelSource>& sources, const std::filesystem::path& folder);

/// Loads the build that suits this processor, and throws if the folder has none.
decltype(Target::build) shipped_kernels(const std::filesystem::path& folder);

}  // namespace edgefuse::detail
