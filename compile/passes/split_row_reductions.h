#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Splits each long reduction over rows, such as a parameter's gradient, in two. Partial results
/// can join any kernel over those rows, and are then finished in a fixed order.
/// A sum over edges is first summed into their targets, so that it can join the sweep over them.
Dataflow split_row_reductions(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
