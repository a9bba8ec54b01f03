#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Kernels widen whatever they load to float32, and round what they store. So this drops each cast
/// that only widens a 16-bit value, which then stays narrow in memory. Under Precision::Bf16 on a
/// GPU it also gives the type bfloat16 to the wide operands and results of matmuls, and to the wide
/// features that edges gather or hold; never to inputs, results, weights or their gradients.
///
/// It must be the last pass: after it, an op's operands and result may differ in their types.
Dataflow store_in_16_bits(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
