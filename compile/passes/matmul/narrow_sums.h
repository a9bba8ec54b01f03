#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// A weighted sum of neighbours commutes with a linear layer beside it. This puts the sum on the
/// side that has fewer features.
Dataflow narrow_sums(const Dataflow& flow);

}  // namespace edgefuse::detail
