#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Where the backward pass would keep much memory on edges, has it compute the hidden layers of
/// edge MLPs again. One tile kernel does that, from the MLP's input. A residual stream is
/// still kept.
std::optional<Dataflow> recompute_edge_mlps(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
