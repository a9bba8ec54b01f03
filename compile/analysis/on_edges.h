#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// For each node, whether it has a row for each edge: its rows are a relation's elements, and are
/// not the segments of one that has more elements. Rows are followed from op to op, so two sets
/// that merely have one count are told apart.
std::vector<bool> on_edges(const Dataflow& flow);

}  // namespace edgefuse::detail
