#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// a · (W x) is (a W) · x. Where a linear layer makes its input much wider, the second form spares
/// a pass over the wide result, forward and backward.
Dataflow fold_projections(const Dataflow& flow);

}  // namespace edgefuse::detail
