#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Merges common subexpressions, and applies identities that keep every bit of the result.
Dataflow simplify(const Dataflow& flow);

}  // namespace edgefuse::detail
