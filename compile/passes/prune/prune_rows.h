#pragma once

#include <edgefuse/compile/ir/assumptions.h>

namespace edgefuse::detail {

/// Where only some rows of a value are read, through a constant index, computes only the rows that
/// those depend on. It stops at any op that mixes all rows. Random draws keep their positions in
/// the whole, and constants such as degrees must be folded first. Gives nothing if no row is
/// spared.
std::optional<Dataflow> prune_rows(const Dataflow& flow, Assumptions& assumptions);

}  // namespace edgefuse::detail
