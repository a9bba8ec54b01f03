#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Where a linear layer widens a few numbers on each edge, as after a radial basis, and its result
/// is needed once more after some sweeps, computes it again there. A tile kernel does that in less
/// time than it takes to store and read it.
std::optional<Dataflow> repeat_widening_layers(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
