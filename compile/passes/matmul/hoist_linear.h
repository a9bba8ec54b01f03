#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Moves linear layers ahead of gathers, where they work on nodes and not on edges. A layer on a
/// concatenation, a sum or a difference of endpoints is split first: W [a ‖ b] is W₁ a + W₂ b. The
/// terms of a sum or difference may cancel, as those of positions far from the origin do, so their
/// matmuls are taken and combined in float64. It runs before differentiation, so that the backward
/// pass gains as much.
Dataflow hoist_linear(const Dataflow& flow);

}  // namespace edgefuse::detail
