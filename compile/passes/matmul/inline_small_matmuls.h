#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Writes a small matmul as a multiply and a sum, which fuse with their neighbours.
Dataflow inline_small_matmuls(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
