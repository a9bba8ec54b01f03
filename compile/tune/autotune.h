#pragma once

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/tune/specialise.h>

namespace edgefuse::detail {

/// Sets each kernel's schedule, and each matmul's algorithm, to the fastest that a short
/// search finds. The choices are kept in the kernel cache, so later runs take no time and give the
/// same bits. Where graphs vary, kernels are timed on the example's, and matmuls keep their
/// defaults.
void autotune(Dataflow& flow, Launches& launches, Device device, const Target& target,
              const ExampleCall& example, Dump& dump);

}  // namespace edgefuse::detail
