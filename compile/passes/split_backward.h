#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

struct ForwardAndBackward {
  Dataflow forward;
  Dataflow backward;
};

/// Splits a dataflow whose last `gradients` results are to be computed later. The forward part
/// gains, as further results, whatever the backward part should read rather than compute again.
ForwardAndBackward split_backward(const Dataflow& joint, size_t gradients);

}  // namespace edgefuse::detail
