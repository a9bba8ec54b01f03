#include <numeric>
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

/// Which of the caller's edges each edge of a derived graph stands for.
class Origins {
 public:
  Origins(const Graph& original, const Indices& edges)
      : Origins(original, tensor(edges).to(original.device())) {}

  /// Carries values over from the caller's edges. New edges take `fill`.
  Tensor carry(const Tensor& values, const Operand& fill) const {
    Tensor is_new = is_new_;
    while (is_new.dim() < values.dim()) is_new = is_new.unsqueeze(-1);
    return where(is_new, fill, gather(values, relation_));
  }

 private:
  Origins(const Graph& original, const Tensor& edges)
      : relation_(maximum(edges, 0), original.num_edges()), is_new_(eq(edges, kNewEdge)) {}

  Relation relation_;
  Tensor is_new_;
};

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

/// For each edge that is no loop, its place in `graph`.
const Relation& other_edges(const Graph& graph) {
  return graph.memo<Relation>("edges other than loops", [&] {
    return Relation(tensor(LoopCensus(graph).other_edges).to(graph.device()), graph.num_edges());
  });
}

bool has_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.memo<bool>("has self loops", [&] {
    const Tensor is_loop = eq(graph.sources().index(), graph.targets().index());
    return is_loop.to(DType::Int32).sum().item<int64_t>() > 0;
  });
}

}  // namespace

Graph add_self_loops(const Graph& graph) {
  refuse_bipartite(graph);
  return graph.memo<Graph>("with self loops", [&] {
    const Tensor nodes = arange(graph.num_nodes(), graph.device()).to(DType::Int32);
    return from_endpoints(cat({graph.sources().index(), nodes}),
                          cat({graph.targets().index(), nodes}), graph.num_nodes());
  });
}

Edges add_self_loops(const Edges& edges, const LoopFill& fill) {
  const Graph& graph = edges.graph;
  const Graph looped = add_self_loops(graph);
  if (!edges.values.defined()) return {looped, {}};

  const double* number = std::get_if<double>(&fill);
  if (graph.num_edges() == 0) {
    // There is no edge to gather from. Their empty sum has the shape that the loops need.
    return {looped, looped.dst(graph.sum(edges.values) + (number != nullptr ? *number : 0.0))};
  }
  const auto& origins = graph.memo<Origins>("origins with self loops", [&] {
    Indices places(looped.num_edges(), kNewEdge);
    std::iota(places.begin(), places.begin() + graph.num_edges(), 0);
    return Origins(graph, places);
  });
  if (number != nullptr) return {looped, origins.carry(edges.values, *number)};
  const Tensor of_nodes = detail::reduce(graph, edges.values, std::get<Aggregation>(fill));
  return {looped, origins.carry(edges.values, looped.dst(of_nodes))};
}

Graph remove_self_loops(const Graph& graph) {
  if (!has_self_loops(graph)) return graph;
  const Relation& kept = other_edges(graph);
  return graph.memo<Graph>("without self loops", [&] {
    return from_endpoints(gather(graph.sources().index(), kept),
                          gather(graph.targets().index(), kept), graph.num_nodes());
  });
}

Edges remove_self_loops(const Edges& edges) {
  if (!has_self_loops(edges.graph)) return edges;
  return {remove_self_loops(edges.graph),
          edges.values.defined() ? gather(edges.values, other_edges(edges.graph)) : Tensor()};
}

Edges add_remaining_self_loops(const Edges& edges, double fill) {
  const Graph& graph = edges.graph;
  if (!has_self_loops(graph)) return add_self_loops(edges, fill);
  const Graph looped = add_self_loops(remove_self_loops(graph));
  if (!edges.values.defined()) return {looped, {}};

  const auto& origins = graph.memo<Origins>("origins with remaining self loops", [&] {
    auto [places, last_loop] = LoopCensus(graph);
    places.insert(places.end(), last_loop.begin(), last_loop.end());
    return Origins(graph, places);
  });
  return {looped, origins.carry(edges.values, fill)};
}

}  // namespace edgefuse
