#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

struct ForwardAndBackward {
  Dataflow forward;
  std::vector<Dataflow> backward;
};

/// Splits a dataflow whose last results are to be computed later, by backward parts that each give
/// as many as `gradients` says. The forward part gains, as further results, whatever those should
/// read rather than compute again.
ForwardAndBackward split_backward(const Dataflow& joint, const std::vector<size_t>& gradients);

}  // namespace edgefuse::detail
