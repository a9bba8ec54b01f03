#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Makes a fill of whatever has no elements or reduces none, so that no kernel meets an empty
/// tensor.
Dataflow remove_empties(const Dataflow& flow);

}  // namespace edgefuse::detail
