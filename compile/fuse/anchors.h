#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// For each node, whether it is an anchor: computed in one place only, and read from memory by any
/// other kernel that needs it. Every other node is computed again wherever it is used.
///
/// A value with one row an edge is an anchor only if it must be: as an output, or as the operand of
/// a library call or a gather.
std::vector<bool> choose_anchors(const Dataflow& flow);

/// The anchors that computing `value` reads, itself aside.
std::vector<Value> anchors_read(const Dataflow& flow, const std::vector<bool>& anchors,
                                Value value);

}  // namespace edgefuse::detail
