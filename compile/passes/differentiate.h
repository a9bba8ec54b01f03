#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Expands each gradient node through the primitives' gradient rules. They go in order, so a later
/// one differentiates the ops that an earlier one became.
Dataflow differentiate(const Dataflow& flow);

}  // namespace edgefuse::detail
