#pragma once

#include <edgefuse/compile/ir/assumptions.h>
#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/options.h>

namespace edgefuse::detail {

/// Turns the matmul of a constant matrix that is mostly zeros into a sum over its non-zeros, which
/// are a relation like any other. The matrix may first pass through ops that keep a zero a zero,
/// such as dropout. Gives nothing if it finds no such matmul.
std::optional<Dataflow> use_sparse_features(const Dataflow& flow, SparseFeatures setting,
                                            const Target& target, Assumptions& assumptions);

}  // namespace edgefuse::detail
