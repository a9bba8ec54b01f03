#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// A weighted sum of neighbours commutes with a linear map beside it. This puts the sum on the side
/// that has fewer features.
Dataflow sum_on_the_narrow_side(const Dataflow& flow);

}  // namespace edgefuse::detail
