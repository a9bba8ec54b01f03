#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Gives tensor cores the matmuls whose operands are both widened from 16 bits, whatever the
/// precision: bf16 holds a bfloat16 exactly, and tf32 a float16.
Dataflow use_narrow_operands(const Dataflow& flow);

}  // namespace edgefuse::detail
