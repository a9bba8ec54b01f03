#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse {

Graph to_undirected(const Graph& graph) {
  if (graph.bipartite()) fail("to_undirected: a bipartite graph has no reverse edges");
  const detail::Adjacency adjacency(graph);
  auto edges = detail::EdgeList::of(graph);
  for (int32_t node = 0; node < adjacency.num_nodes(); ++node) {
    int32_t previous = -1;
    for (const int32_t neighbour : adjacency.targets(node)) {
      if (neighbour != previous && !adjacency.has_edge(neighbour, node)) edges.add(neighbour, node);
      previous = neighbour;
    }
  }
  if (std::ssize(edges.sources) == graph.num_edges()) return graph;
  return std::move(edges).into_graph(graph.num_nodes()).to(graph.device());
}

Tensor mask_to_index(const Tensor& mask) {
  if (mask.dtype() != DType::Bool || mask.dim() != 1) {
    fail("mask_to_index: expected a bool vector, but got {} of shape {}", to_string(mask.dtype()),
         to_string(mask.shape()));
  }
  const std::vector<bool> flags = mask.to_vector<bool>();
  std::vector<int64_t> positions;
  for (int64_t position = 0; position < std::ssize(flags); ++position) {
    if (flags[position]) positions.push_back(position);
  }
  return tensor(positions).to(mask.device());
}

Tensor normalize_rows(const Tensor& x) {
  if (x.dim() != 2)
    fail("normalize_rows: expected a matrix, but got shape {}", to_string(x.shape()));
  const Tensor totals = abs(x).sum(1).unsqueeze(1);
  return x / where(eq(totals, 0), 1, totals);
}

}  // namespace edgefuse
