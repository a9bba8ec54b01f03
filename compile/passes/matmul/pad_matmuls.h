#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Pads the odd widths of a large matmul with zeros, as tensor cores need aligned rows.
Dataflow pad_matmuls(const Dataflow& flow);

}  // namespace edgefuse::detail
