#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/reduce.h>
#include <edgefuse/layers/self_loops.h>

namespace edgefuse {
namespace {

using Indices = std::vector<int32_t>;
constexpr int32_t kNewEdge = -1;

/// Carries values over to a derived graph. `origins` names, for each of its edges, the caller's
/// edge that it stands for; a kNewEdge takes `fill`.
Tensor carry(const Edges& edges, const Tensor& origins, const Operand& fill) {
  Tensor is_new = eq(origins, kNewEdge);
  while (is_new.dim() < edges.values.dim()) is_new = is_new.unsqueeze(-1);
  return where(is_new, fill, edges.values.rows(maximum(origins, 0)));
}

/// A graph's edges, sorted into loops and the rest.
struct LoopCensus {
  Indices other_edges;
  Indices last_loop;  ///< For each node; kNewEdge if it has none.

  explicit LoopCensus(const Graph& graph) : last_loop(graph.num_nodes(), kNewEdge) {
    const auto sources = graph.sources().index().to_vector<int32_t>();
    const auto targets = graph.targets().index().to_vector<int32_t>();
    for (int32_t edge = 0; edge < std::ssize(sources); ++edge) {
      if (sources[edge] == targets[edge]) {
        last_loop[sources[edge]] = edge;
      } else {
        other_edges.push_back(edge);
      }
    }
  }
};

Graph from_endpoints(const Tensor& sources, const Tensor& targets, int64_t num_nodes) {
  return {cat({sources.unsqueeze(0), targets.unsqueeze(0)}), num_nodes};
}

void refuse_bipartite(const Graph& graph) {
  if (!graph.bipartite()) return;
  fail(
      "a bipartite graph cannot have self loops, as its {} sources and {} targets are different "
      "nodes: give the layer add_self_loops = false",
      graph.num_sources(), graph.num_targets());
}

void check(const Edges& edges) {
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
  const Tensor kept = tensor(LoopCensus(graph).other_edges).to(graph.device());
  return {from_endpoints(sources.rows(kept), targets.rows(kept), graph.num_nodes()), {}};
}

Edges origins_without_loops(const Graph& graph) {
  return {remove_self_loops(graph), tensor(LoopCensus(graph).other_edges).to(graph.device())};
}

Edges origins_with_one_loop_each(const Graph& graph) {
  auto [places, last_loop] = LoopCensus(graph);
  places.insert(places.end(), last_loop.begin(), last_loop.end());
  return {add_self_loops(remove_self_loops(graph)), tensor(places).to(graph.device())};
}

}  // namespace

Graph add_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.derive("with self loops", with_loops).graph;
}

Edges add_self_loops(const Edges& edges, const LoopFill& fill) {
  check(edges);
  const Graph& graph = edges.graph;
  if (!edges.values.defined()) return {add_self_loops(graph), {}};

  const auto [looped, origins] = graph.derive("origins with self loops", origins_with_loops);
  const double* number = std::get_if<double>(&fill);
  if (graph.empty()) {
    // There is no edge to gather from. Their empty sum has the shape that the loops need.
    return {looped, looped.dst(graph.sum(edges.values) + (number != nullptr ? *number : 0.0))};
  }
  if (number != nullptr) return {looped, carry(edges, origins, *number)};
  const Tensor of_nodes = detail::reduce(graph, edges.values, std::get<Aggregation>(fill));
  return {looped, carry(edges, origins, looped.dst(of_nodes))};
}

Graph remove_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.derive("without self loops", without_loops).graph;
}

Edges remove_self_loops(const Edges& edges) {
  check(edges);
  if (!edges.values.defined()) return {remove_self_loops(edges.graph), {}};
  const auto [graph, origins] =
      edges.graph.derive("origins without self loops", origins_without_loops);
  return graph.is(edges.graph) ? edges : Edges{graph, edges.values.rows(origins)};
}

Edges add_remaining_self_loops(const Edges& edges, double fill) {
  check(edges);
  if (!edges.values.defined() || edges.graph.empty())
    return add_self_loops(remove_self_loops(edges), fill);
  const auto [looped, origins] =
      edges.graph.derive("origins with one loop each", origins_with_one_loop_each);
  return {looped, carry(edges, origins, fill)};
}

}  // namespace edgefuse
