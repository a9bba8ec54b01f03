#pragma once

#include <edgefuse/core/graph/graph.h>

namespace edgefuse {

/// [edges] of bool: false for each edge that is dropped, with probability `p`. Give it to a layer
/// as the edges' weights.
Tensor kept_edges(const Graph& graph, double p, bool training = true);

struct DropoutEdgeOptions {
  /// Draws once for each pair of nodes, and keeps all the edges between them or none.
  bool force_undirected = false;
  /// If off, every edge is kept.
  bool training = true;
};

/// The edges that are kept, in their order and with their values.
Edges dropout_edge(const Edges& edges, double p, const DropoutEdgeOptions& options = {});

}  // namespace edgefuse
