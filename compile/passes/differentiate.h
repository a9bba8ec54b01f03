#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Expands each gradient node through the primitives' gradient rules. They go in order, so a later
/// one differentiates the ops that an earlier one became.
/// See StoredResults for the second argument.
Dataflow differentiate(const Dataflow& flow, bool recovers_activations);

}  // namespace edgefuse::detail
