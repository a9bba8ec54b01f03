#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Turns cat(a[a != b], iota) and cat(b[a != b], iota) into one edit_loops, where a and b are known
/// to name nodes; and likewise with no iota. That is one step for several, and a predictor's host
/// can run it.
std::optional<Dataflow> recognise_self_loops(const Dataflow& flow);

}  // namespace edgefuse::detail
