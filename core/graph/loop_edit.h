#pragma once

#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/kernels/graph_building.h>

namespace edgefuse::detail {

/// A way to derive a graph that drops its self loops, adds one for each node at the end, or both.
struct LoopEdit {
  const char* key;
  bool drops = false;
  bool adds = false;
};
inline constexpr LoopEdit kWithLoops{"with self loops", false, true};
inline constexpr LoopEdit kWithoutLoops{"without self loops", true, false};
inline constexpr LoopEdit kWithOneLoopEach{"with one self loop each", true, true};

/// The edited graph, which is kept with `graph`.
Graph edit_loops(const Graph& graph, const LoopEdit& edit);
/// For each of that graph's edges, the one that it stands for, or kNewEdge. An added loop stands
/// for the last of its node that was dropped.
Tensor loop_origins(const Graph& graph, const LoopEdit& edit);

/// The rows of `values` that `origins` name, and any row for kNewEdge. Unlike rows(), it holds for
/// a compiled function's values when it turns out that there are none.
Tensor rows_at_origins(const Tensor& values, const Tensor& origins);

}  // namespace edgefuse::detail
