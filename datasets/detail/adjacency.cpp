#include <algorithm>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/detail/adjacency.h>

namespace edgefuse::detail {

EdgeList EdgeList::of(const Graph& graph) {
  return {graph.sources().index().to_vector<int32_t>(),
          graph.targets().index().to_vector<int32_t>()};
}

Graph EdgeList::into_graph(int64_t num_nodes) && {
  const Tensor edge_index = empty({2, std::ssize(sources)}, {.dtype = DType::Int32});
  auto* next = edge_index.mutable_data<int32_t>();
  for (std::vector<int32_t>* endpoints : {&sources, &targets}) {
    next = std::copy(endpoints->begin(), endpoints->end(), next);
    *endpoints = std::vector<int32_t>();
  }
  return {edge_index, num_nodes};
}

Adjacency::Adjacency(const Graph& graph)
    : starts_(graph.num_nodes() + 1), targets_(graph.num_edges()) {
  const EdgeList edges = EdgeList::of(graph);
  for (const int32_t source : edges.sources) ++starts_[source + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  std::vector<int64_t> next = starts_;
  for (size_t edge = 0; edge < edges.sources.size(); ++edge) {
    targets_[next[edges.sources[edge]]++] = edges.targets[edge];
  }
  for (int64_t node = 0; node < num_nodes(); ++node) {
    std::sort(targets_.begin() + starts_[node], targets_.begin() + starts_[node + 1]);
  }
}

bool Adjacency::has_edge(int32_t from, int32_t to) const {
  return std::ranges::binary_search(targets(from), to);
}

}  // namespace edgefuse::detail
