#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Inserts copies until each result and each update is, apart from reshapes, a computed node that
/// is no other's. That node can then be written straight to where it belongs.
Dataflow own_outputs(const Dataflow& flow);

}  // namespace edgefuse::detail
