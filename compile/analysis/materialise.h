#pragma once

#include <set>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// For each node, whether it is materialised: computed in one place only, and read from memory by
/// any other kernel that needs it. Every other node is computed again wherever it is used.
///
/// A value with one row an edge is materialised if it must be: as an output, or as the operand of a
/// library call or a gather. Else it is only where that moves fewer bytes than computing it again.
std::vector<bool> choose_materialised(const Dataflow& flow);

/// What computing a node on the spot involves.
struct Expression {
  std::vector<Value> reads;  ///< Materialised values, in order.
  std::vector<Value> ops;    ///< The node itself, and all that is computed on the way to it.
};

Expression expression_of(const Dataflow& flow, const std::vector<bool>& materialised, Value value);

}  // namespace edgefuse::detail
