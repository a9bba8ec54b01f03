#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/edges/self_loops.h>

namespace edgefuse {
namespace {

using detail::kNewEdge;

/// Carries values over to a derived graph. `origins` names, for each of its edges, the caller's
/// edge that it stands for; a kNewEdge takes `fill`.
Tensor carry(const Edges& edges, const Tensor& origins, const Operand& fill) {
  Tensor is_new = eq(origins, kNewEdge);
  while (is_new.dim() < edges.values.dim()) is_new = is_new.unsqueeze(-1);
  return where(is_new, fill, detail::rows_at_origins(edges.values, origins));
}

Tensor origins_after(const detail::LoopEdit& edit, const Graph& graph) {
  auto sources = graph.sources().index().to_vector<int32_t>();
  auto targets = graph.targets().index().to_vector<int32_t>();
  const int64_t room = graph.num_edges() + graph.num_nodes();
  std::vector<int32_t> endpoints(2 * room);
  std::vector<int32_t> origins(room);
  detail::EdgeArrays edited{endpoints.data(), endpoints.data() + room, origins.data()};
  detail::edit_loops(edit, {sources.data(), targets.data(), nullptr, graph.num_edges()},
                     graph.num_nodes(), edited);
  origins.resize(edited.count);
  return tensor(origins).to(graph.device());
}

Graph from_endpoints(const Tensor& sources, const Tensor& targets, int64_t num_nodes) {
  return {stack({sources, targets}), num_nodes};
}

void refuse_bipartite(const Graph& graph) {
  if (!graph.bipartite()) return;
  fail(
      "a bipartite graph cannot have self loops, as its {} sources and {} targets are different "
      "nodes: give the layer add_self_loops = false",
      graph.num_sources(), graph.num_targets());
}

void check_loopable(const Edges& edges) {
  refuse_bipartite(edges.graph);
  if (!edges.values.defined() || same_rows(edges.values, edges.graph.targets().index())) return;
  fail("self loops: the values need {} rows, one for each edge, not the shape {}",
       edges.graph.num_edges(), to_string(edges.values.shape()));
}

// Derivations. Those that give values give the origins of the edges.

Edges with_loops(const Graph& graph) {
  const Tensor nodes = arange(graph.num_nodes(), graph.device()).to(DType::Int32);
  return {from_endpoints(cat({graph.sources().index(), nodes}),
                         cat({graph.targets().index(), nodes}), graph.num_nodes()),
          {}};
}

Edges origins_with_loops(const Graph& graph) {
  const Graph looped = add_self_loops(graph);
  const Tensor places = arange(looped.num_edges(), graph.device()).to(DType::Int32);
  return {looped, where(places < graph.num_edges(), places, kNewEdge)};
}

Edges without_loops(const Graph& graph) {
  const Tensor& sources = graph.sources().index();
  const Tensor& targets = graph.targets().index();
  if (eq(sources, targets).to(DType::Int32).sum().item<int64_t>() == 0) return {graph, {}};
  const Tensor kept = origins_after(detail::kOriginsWithoutLoops, graph);
  return {from_endpoints(sources.rows(kept), targets.rows(kept), graph.num_nodes()), {}};
}

Edges origins_without_loops(const Graph& graph) {
  return {remove_self_loops(graph), origins_after(detail::kOriginsWithoutLoops, graph)};
}

Edges origins_with_one_loop_each(const Graph& graph) {
  return {add_self_loops(remove_self_loops(graph)),
          origins_after(detail::kOriginsWithOneLoopEach, graph)};
}

}  // namespace

Graph add_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.derive(detail::kWithLoops.key, with_loops).graph;
}

Edges add_self_loops(const Edges& edges, const LoopFill& fill) {
  check_loopable(edges);
  const Graph& graph = edges.graph;
  if (!edges.values.defined()) return {add_self_loops(graph), {}};

  const auto [looped, origins] = graph.derive(detail::kOriginsWithLoops.key, origins_with_loops);
  const double* number = std::get_if<double>(&fill);
  if (graph.empty()) {
    // There is no edge to gather from. Their empty sum has the shape that the loops need.
    return {looped, looped.dst(graph.sum(edges.values) + (number != nullptr ? *number : 0.0))};
  }
  if (number != nullptr) return {looped, carry(edges, origins, *number)};
  const Tensor of_nodes = graph.reduce(edges.values, std::get<Aggregation>(fill));
  return {looped, carry(edges, origins, looped.dst(of_nodes))};
}

Graph remove_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.derive(detail::kWithoutLoops.key, without_loops).graph;
}

Edges remove_self_loops(const Edges& edges) {
  check_loopable(edges);
  if (!edges.values.defined()) return {remove_self_loops(edges.graph), {}};
  const auto [graph, origins] =
      edges.graph.derive(detail::kOriginsWithoutLoops.key, origins_without_loops);
  return graph.is(edges.graph) ? edges : Edges{graph, edges.values.rows(origins)};
}

Edges add_remaining_self_loops(const Edges& edges, double fill) {
  check_loopable(edges);
  if (!edges.values.defined() || edges.graph.empty())
    return add_self_loops(remove_self_loops(edges), fill);
  const auto [looped, origins] =
      edges.graph.derive(detail::kOriginsWithOneLoopEach.key, origins_with_one_loop_each);
  return {looped, carry(edges, origins, fill)};
}

}  // namespace edgefuse
