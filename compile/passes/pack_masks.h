#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Where a backward pass would keep a large tensor only to compare it again, as for a piecewise
/// linear function, the forward pass stores the outcome instead, at one bit an element.
/// With `runs_later`, the backward pass is a program of its own, and would keep arguments too.
Dataflow pack_masks(const Dataflow& flow, bool runs_later);

}  // namespace edgefuse::detail
