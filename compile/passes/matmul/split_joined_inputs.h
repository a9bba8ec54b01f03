#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Turns W [a ‖ b] into W₁ a + W₂ b, where tile kernels can take both terms and their weights'
/// gradients. The concatenation is then neither written nor kept for the backward pass.
Dataflow split_joined_inputs(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
