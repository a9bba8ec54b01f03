#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Where each edge multiplies a vector x by a matrix that a linear layer computes from its features
/// h, the sum of those messages equals the same layer applied to the sum of h ⊗ x. No edge's matrix
/// is then ever made.
Dataflow factor_messages(const Dataflow& flow);

}  // namespace edgefuse::detail
