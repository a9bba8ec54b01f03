#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Drops reshapes that end in the shape that they began with, and makes a transposed weight a flag
/// of its matmul. The passes that look for linear layers then see them.
Dataflow cancel_views(const Dataflow& flow);

}  // namespace edgefuse::detail
