#pragma once

#include <set>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// For each node, whether it is an anchor: computed in one place only, and read from memory by any
/// other kernel that needs it. Every other node is computed again wherever it is used.
///
/// A value with one row an edge is an anchor only if it must be: as an output, or as the operand of
/// a library call or a gather. The exception is a few numbers that sum up very wide features.
std::vector<bool> choose_anchors(const Dataflow& flow);

/// The row counts that are edges: some relation maps from them, and none groups more into them.
std::set<int64_t> edge_counts(const Dataflow& flow);

/// What computing a node on the spot involves.
struct Expression {
  std::vector<Value> reads;  ///< Anchors, in order.
  std::vector<Value> ops;    ///< The node itself, and all that is computed on the way to it.
};

Expression expression_of(const Dataflow& flow, const std::vector<bool>& anchors, Value value);

}  // namespace edgefuse::detail
