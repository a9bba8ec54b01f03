#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/edges/self_loops.h>

namespace edgefuse {
namespace {

using detail::edit_loops;
using detail::kNewEdge;
using detail::loop_origins;

/// Carries values over to a derived graph. `origins` names, for each of its edges, the caller's
/// edge that it stands for; a kNewEdge takes `fill`.
Tensor carry(const Edges& edges, const Tensor& origins, const Operand& fill) {
  Tensor is_new = eq(origins, kNewEdge);
  while (is_new.dim() < edges.values.dim()) is_new = is_new.unsqueeze(-1);
  return where(is_new, fill, detail::rows_at_origins(edges.values, origins));
}

// Unlike Graph::empty(), it guards nothing: carry() holds for edges that turn out to be none.
bool never_has_edges(const Graph& graph) { return detail::rows_of(graph.targets().index()) == 0; }

void check_loopable(const Edges& edges) {
  if (!edges.values.defined() || same_rows(edges.values, edges.graph.targets().index())) return;
  fail("self loops: the values need {} rows, one for each edge, not the shape {}",
       to_string(detail::rows_of(edges.graph.targets().index())),
       to_string(detail::dims_of(edges.values)));
}

}  // namespace

Graph add_self_loops(const Graph& graph) { return edit_loops(graph, detail::kWithLoops); }

Edges add_self_loops(const Edges& edges, const LoopFill& fill) {
  check_loopable(edges);
  const Graph& graph = edges.graph;
  if (!edges.values.defined()) return {add_self_loops(graph), {}};

  const Graph looped = add_self_loops(graph);
  const double* number = std::get_if<double>(&fill);
  if (never_has_edges(graph)) {
    // There is no edge to gather from. Their empty sum has the shape that the loops need.
    return {looped, looped.dst(graph.sum(edges.values) + (number != nullptr ? *number : 0.0))};
  }
  const Tensor origins = loop_origins(graph, detail::kWithLoops);
  if (number != nullptr) return {looped, carry(edges, origins, *number)};
  const Tensor of_nodes = graph.reduce(edges.values, std::get<Aggregation>(fill));
  return {looped, carry(edges, origins, looped.dst(of_nodes))};
}

Graph remove_self_loops(const Graph& graph) { return edit_loops(graph, detail::kWithoutLoops); }

Edges remove_self_loops(const Edges& edges) {
  check_loopable(edges);
  const Graph graph = remove_self_loops(edges.graph);
  if (!edges.values.defined() || graph.is(edges.graph)) return {graph, edges.values};
  const Tensor origins = loop_origins(edges.graph, detail::kWithoutLoops);
  return {graph, detail::rows_at_origins(edges.values, origins)};
}

Edges add_remaining_self_loops(const Edges& edges, double fill) {
  check_loopable(edges);
  if (never_has_edges(edges.graph)) return add_self_loops(edges, fill);
  const Graph looped = edit_loops(edges.graph, detail::kWithOneLoopEach);
  if (!edges.values.defined()) return {looped, {}};
  return {looped, carry(edges, loop_origins(edges.graph, detail::kWithOneLoopEach), fill)};
}

Edges detail::with_new_self_loops(const Edges& edges, const LoopFill& fill) {
  return edges.values.defined() ? add_self_loops(remove_self_loops(edges), fill)
                                : add_remaining_self_loops(edges);
}

}  // namespace edgefuse
