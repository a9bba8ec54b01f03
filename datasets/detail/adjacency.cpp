#include <algorithm>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/huge_pages.h>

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

Adjacency::Adjacency(const Graph& graph) : starts_(graph.num_nodes() + 1) {
  reserve_huge(targets_, graph.num_edges());
  targets_.resize(graph.num_edges());
  const EdgeList edges = EdgeList::of(graph);
  for (const int32_t source : edges.sources) ++starts_[source + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  std::vector<int64_t> next = starts_;
  for (size_t edge = 0; edge < edges.sources.size(); ++edge) {
    targets_[next[edges.sources[edge]]++] = edges.targets[edge];
  }
#pragma omp parallel for schedule(dynamic, 4096)
  for (int64_t node = 0; node < num_nodes(); ++node) {
    std::sort(targets_.begin() + starts_[node], targets_.begin() + starts_[node + 1]);
  }
}

// Merging with the transpose misses the cache far less than a search for each edge would.
EdgeList Adjacency::one_way_edges() const {
  std::vector<int64_t> ends(starts_.size());
  for (const int32_t target : targets_) ++ends[target + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<int32_t> sources;
  reserve_huge(sources, targets_.size());
  sources.resize(targets_.size());
  for (int32_t source = 0; source < num_nodes(); ++source) {
    for (const int32_t target : targets(source)) sources[ends[target]++] = source;
  }
  EdgeList found;
  for (std::vector<int32_t>* ends_found : {&found.sources, &found.targets})
    reserve_huge(*ends_found, targets_.size());
  for (int32_t node = 0; node < num_nodes(); ++node) {
    int64_t back = node > 0 ? ends[node - 1] : 0;
    int32_t previous = -1;
    for (const int32_t target : targets(node)) {
      while (back < ends[node] && sources[back] < target) ++back;
      if (target != previous && (back == ends[node] || sources[back] != target))
        found.add(node, target);
      previous = target;
    }
  }
  return found;
}

}  // namespace edgefuse::detail
