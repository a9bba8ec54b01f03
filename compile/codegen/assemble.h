#pragma once

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Gives each launch its buffers, and emits and builds each fused kernel.
Program assemble(const Dataflow& flow, const Launches& launches, Device device,
                 const Target& target, Dump& dump);

}  // namespace edgefuse::detail
