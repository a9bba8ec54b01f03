#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Has memory hold as bfloat16 the operands of the library's matmuls, and the wide features that
/// edges gather. All arithmetic stays in float32, and so do inputs, results, weights and their
/// gradients. It must be the last pass, since no other knows of this storage.
Dataflow store_as_bf16(const Dataflow& flow);

}  // namespace edgefuse::detail
