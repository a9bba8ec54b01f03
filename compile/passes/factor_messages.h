#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Where each edge multiplies a vector x by a matrix that is a linear map of its values h, a sum of
/// those messages is that map of the sum of h ⊗ x. No edge's matrix is then ever made.
Dataflow factor_messages(const Dataflow& flow);

}  // namespace edgefuse::detail
