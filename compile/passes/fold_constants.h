#pragma once

#include <edgefuse/compile/ir/assumptions.h>

namespace edgefuse::detail {

/// Computes now, with eager kernels, the vectors that depend on constants alone: checked indices,
/// chosen labels, degrees. Anything wider would cost more to store than to compute again.
Dataflow fold_constants(const Dataflow& flow, Assumptions& assumptions);

}  // namespace edgefuse::detail
