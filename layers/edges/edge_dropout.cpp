#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/sorting.h>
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
  Tensor kept = kept_edges(graph, p);
  if (options.force_undirected) {
    const Tensor &from = graph.sources().index(), &to = graph.targets().index();
    const Unique pairs = unique(minimum(from, to).to(DType::Int64) * INT32_MAX + maximum(from, to));
    const Relation pair_of(pairs.inverse, num_rows(pairs.values));
    kept = kept.rows(gather(segment_min(arange(num_rows(kept), graph.device()), pair_of), pair_of));
  }
  const Tensor ends =
      stack({graph.sources().index().rows(kept), graph.targets().index().rows(kept)});
  const Size &sources = graph.sources().segment_rows(), &targets = graph.targets().segment_rows();
  return {graph.bipartite() ? Graph(ends, sources, targets) : Graph(ends, targets),
          edges.values.defined() ? edges.values.rows(kept) : Tensor()};
}

}  // namespace edgefuse
