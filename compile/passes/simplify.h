#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Merges common subexpressions, and applies identities that keep every bit of the result.
Dataflow simplify(const Dataflow& flow);

/// The same for integers and masks alone, which is safe before differentiation. Each op checks its
/// index anew, and this lets later passes see that two ops have the same one.
Dataflow simplify_indices(const Dataflow& flow);

}  // namespace edgefuse::detail
