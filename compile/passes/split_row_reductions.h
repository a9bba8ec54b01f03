#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail {

/// Splits each long reduction over rows, such as a parameter's gradient, in two. Partial results
/// can ride along in any kernel over those rows, and are then finished in a fixed order.
/// One over edges first goes to their targets, so that it rides along in the sweep.
Dataflow split_row_reductions(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
