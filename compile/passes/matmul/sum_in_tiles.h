#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Lets the tile kernel that computes messages on edges begin their sum: neighbouring edges with
/// one target are added up in registers, and only those sums are stored. A sweep then adds up each
/// node's few. It spares memory traffic where edges are sorted by target, and is right in any
/// order.
std::optional<Dataflow> sum_in_tiles(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
