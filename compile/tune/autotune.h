#pragma once

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/inspect/dump.h>

namespace edgefuse::detail {

/// Sets each kernel's schedule, and each matmul's algorithm, to the fastest that a short
/// search finds. The choices are kept in the kernel cache, so later runs take no time and give the
/// same bits. A launch whose rows or indices vary between calls keeps its defaults.
void autotune(Dataflow& flow, Launches& launches, Device device, const Target& target, Dump& dump);

}  // namespace edgefuse::detail
