#include <algorithm>
#include <map>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/edges/edge_dropout.h>

namespace edgefuse {

Tensor kept_edges(const Graph& graph, double p, bool training) {
  const Tensor all = full_like(graph.targets().index().to(DType::Float32), 1);
  return detail::probability(p, "edge dropout: p") > 0 && training ? rand_like(all) >= p : all > 0;
}

Edges dropout_edge(const Edges& edges, double p, const DropoutEdgeOptions& options) {
  const Graph& graph = edges.graph;
  if (detail::probability(p, "dropout_edge: p") == 0 || !options.training) return edges;
  if (options.force_undirected && graph.bipartite())
    fail("dropout_edge: a bipartite graph cannot be undirected");
  if (edges.values.defined() && !same_rows(edges.values, graph.targets().index()))
    fail("dropout_edge: there are {} edges, but values of shape {}",
         to_string(detail::rows_of(graph.targets().index())),
         to_string(detail::dims_of(edges.values)));
  const std::vector<bool> drawn = kept_edges(graph, p).to_vector<bool>();
  const Tensor ends = graph.edge_index();
  const std::vector<int64_t> nodes = ends.to_vector<int64_t>();
  std::map<std::pair<int64_t, int64_t>, bool> fates;
  std::vector<int64_t> kept;
  for (int64_t edge = 0; edge < graph.num_edges(); ++edge) {
    const auto pair = std::minmax(nodes[edge], nodes[graph.num_edges() + edge]);
    if (options.force_undirected ? fates.try_emplace(pair, drawn[edge]).first->second : drawn[edge])
      kept.push_back(edge);
  }
  const Tensor rows = tensor(kept).to(graph.device());
  const Tensor index = ends.transpose().rows(rows).transpose();
  return {graph.bipartite() ? Graph(index, graph.num_sources(), graph.num_targets())
                            : Graph(index, graph.num_nodes()),
          edges.values.defined() ? edges.values.rows(rows) : Tensor()};
}

}  // namespace edgefuse
