#pragma once

#include <variant>

#include <edgefuse/core/graph/graph.h>

// Each derived graph is built once and kept with the graph that it came from, so these functions
// are cheap to call in every forward pass. Values on edges stay differentiable.

namespace edgefuse {

/// What a new loop carries: a number, or an aggregate of the values on its node's in-edges.
using LoopFill = std::variant<double, Aggregation>;

/// The edges of `graph`, then one loop for each node, whether or not it has one already.
Graph add_self_loops(const Graph& graph);
Edges add_self_loops(const Edges& edges, const LoopFill& fill = 1.0);

/// The edges that join two different nodes, in their order.
Graph remove_self_loops(const Graph& graph);
Edges remove_self_loops(const Edges& edges);

/// The edges that join two different nodes, then exactly one loop for each node. It carries the
/// value of the node's last existing loop, or `fill` if there was none.
Edges add_remaining_self_loops(const Edges& edges, double fill = 1.0);

namespace detail {
/// add_self_loops(remove_self_loops(edges), fill), in one step where there are no values.
Edges with_new_self_loops(const Edges& edges, const LoopFill& fill);
}  // namespace detail

}  // namespace edgefuse
