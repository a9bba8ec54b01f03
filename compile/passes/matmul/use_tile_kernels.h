#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Takes from the library each matmul that suits a tile kernel. A linear layer becomes a dot, with
/// its bias. A weight's gradient becomes a partial dot, and a sum of the parts.
Dataflow use_tile_kernels(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
