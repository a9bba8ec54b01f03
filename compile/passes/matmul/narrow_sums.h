#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// The sums that a pass looks for: with one weight for each edge, or one for each of its groups of
/// features, such as heads.
enum class Weights : uint8_t { ByEdge, ByGroup };

/// A weighted sum of neighbours commutes with a linear layer beside it. This puts the sum on the
/// side that has fewer features, or first if that leaves the layer far fewer rows.
Dataflow narrow_sums(const Dataflow& flow, Weights weights);

}  // namespace edgefuse::detail
