#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Picks a column before the ops that only move it: of cat(gather(a), gather(b)), it gathers that
/// column of a and of b. An edge_index that is masked and joined so becomes two vectors, which
/// fold.
Dataflow push_selects(const Dataflow& flow);

}  // namespace edgefuse::detail
