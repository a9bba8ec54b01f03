#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Pruning for a graph that a feed makes: computes each value only at the level of rows that the
/// results depend on. Gives nothing if every row is needed.
std::optional<Dataflow> trim_rows(const Dataflow& flow);

}  // namespace edgefuse::detail
