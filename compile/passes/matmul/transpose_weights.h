#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Gives a tall tf32 matmul its weight transposed. Tensor cores read tf32 only along the terms of
/// the sum, and the library would transpose each tile anew.
Dataflow transpose_weights(const Dataflow& flow);

}  // namespace edgefuse::detail
