#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

Edges with_origins(const Graph& graph, const LoopEdit& edit) {
  const Size nodes = graph.targets().segment_rows(), edges = rows_of(graph.targets().index());
  const Size most = edit.adds ? edges + nodes : edges;
  if (most.now() >= INT32_MAX)
    fail("with its self loops the graph has {} edges; the limit is {}", to_string(most),
         INT32_MAX - 1);
  const Inputs made = apply_all(
      prim::kEditLoops, {graph.sources().index(), graph.targets().index()},
      {.length = most, .segments = nodes, .drops_loops = edit.drops, .adds_loops = edit.adds});
  if (!edit.adds && rows_of(made[0]) == edges) return {graph, made[2]};
  for (const Tensor& index : made) {
    if (const auto& storage = index.impl().storage) storage->read_only = true;
  }
  return {Unchecked::graph(made[0], nodes, made[1], nodes, false), made[2]};
}

// Few layers read the origins. In a trace those that go unread cost nothing.
Edges with_traced_origins(const Graph& graph, const LoopEdit& edit) {
  const Edges made = with_origins(graph, edit);
  return {made.graph, is_traced(made.values) ? made.values : Tensor()};
}

Edges edited(const Graph& graph, const LoopEdit& edit) {
  if (graph.bipartite()) {
    fail(
        "a bipartite graph cannot have self loops, as its {} sources and {} targets are different "
        "nodes: give the layer add_self_loops = false",
        graph.num_sources(), graph.num_targets());
  }
  const Tracer* tracer = active_tracer();
  return tracer != nullptr && tracer->derives_outside(graph)
             ? graph.derive(edit.key, with_traced_origins, edit)
             : graph.derive_fusible(edit.key, with_traced_origins, edit);
}

Edges only_origins(const Graph& graph, const LoopEdit& edit) {
  return {edited(graph, edit).graph, with_origins(graph, edit).values};
}

}  // namespace

Graph edit_loops(const Graph& graph, const LoopEdit& edit) { return edited(graph, edit).graph; }

Tensor loop_origins(const Graph& graph, const LoopEdit& edit) {
  if (Tensor traced = edited(graph, edit).values; traced.defined()) return traced;
  return graph.derive(std::string("origins ") + edit.key, only_origins, edit).values;
}

Tensor rows_at_origins(const Tensor& values, const Tensor& origins) {
  return apply(prim::kGather, {values, maximum(origins, 0)});
}

}  // namespace edgefuse::detail
