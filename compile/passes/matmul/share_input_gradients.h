#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Where y = x Wᵀ + b is much wider than x, and the backward pass has both (s u) W and Σ u y, takes
/// both from the one narrow product u [W b]. That happens where each row of y is scaled by a number
/// s, as a radial filter is by a cutoff, and it spares reading y again.
std::optional<Dataflow> share_input_gradients(const Dataflow& flow);

}  // namespace edgefuse::detail
