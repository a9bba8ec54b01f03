#pragma once

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// `architecture` is as for -march.
std::vector<std::string> cpu_kernel_flags(std::string_view architecture);

std::shared_ptr<const Kernel> cpu_kernel(std::shared_ptr<void> entry_point);

}  // namespace edgefuse::detail
