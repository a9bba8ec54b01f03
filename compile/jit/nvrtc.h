#pragma once

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Machine code for the architecture (90 for sm_90), through the kernel cache; or PTX, if the card
/// is newer than NVRTC. It needs no GPU.
std::string compile_with_nvrtc(const KernelSource& source, int architecture);

}  // namespace edgefuse::detail
