#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Makes a fill of whatever has no elements or reduces none, so that no kernel meets an empty
/// tensor.
Dataflow remove_empties(const Dataflow& flow);

/// Merges common subexpressions, and applies identities that keep every bit of the result.
Dataflow simplify(const Dataflow& flow);

}  // namespace edgefuse::detail
