#include <algorithm>
#include <numeric>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/core/tracing/tracer.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/huge_pages.h>

namespace edgefuse::detail {

EdgeList EdgeList::of(const Graph& graph) {
  return {graph.sources().index().to_vector<int32_t>(),
          graph.targets().index().to_vector<int32_t>()};
}

Graph EdgeList::into_graph(int64_t num_nodes) && {
  const Tensor edge_index = empty({2, std::ssize(sources)}, {.dtype = DType::Int32});
  auto* next = edge_index.data_to_fill<int32_t>();
  for (std::vector<int32_t>* endpoints : {&sources, &targets}) {
    next = std::copy(endpoints->begin(), endpoints->end(), next);
    *endpoints = std::vector<int32_t>();
  }
  return {edge_index, num_nodes};
}

Graph graph_of_valid_edges(const Tensor& sources, const Tensor& targets, int64_t num_nodes) {
  for (const Tensor& index : {sources, targets}) index.impl().storage->read_only = true;
  return Unchecked::graph(sources, num_nodes, targets, num_nodes, /*bipartite=*/false);
}

std::vector<int64_t> node_range(int64_t begin, int64_t end) {
  std::vector<int64_t> nodes(end - begin);
  std::iota(nodes.begin(), nodes.end(), begin);
  return nodes;
}

std::vector<std::vector<int32_t>> nodes_of_each_graph(std::span<const int32_t> graphs,
                                                      int64_t count) {
  std::vector<std::vector<int32_t>> nodes(count);
  for (int32_t node = 0; node < std::ssize(graphs); ++node) nodes[graphs[node]].push_back(node);
  return nodes;
}

Adjacency::Adjacency(const Graph& graph) : starts_(graph.num_nodes() + 1) {
  reserve_huge(targets_, graph.num_edges());
  targets_.resize(graph.num_edges());
  const Tensor from = graph.sources().index().to(Device::cpu());
  const Tensor to = graph.targets().index().to(Device::cpu());
  const std::span sources(from.data<int32_t>(), targets_.size());
  const std::span ends(to.data<int32_t>(), targets_.size());
  for (const int32_t source : sources) ++starts_[source + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  std::vector<int64_t> next = starts_;
  for (size_t edge = 0; edge < sources.size(); ++edge) {
    targets_[next[sources[edge]]++] = ends[edge];
  }
  constexpr int64_t kNodesATask = 4096;
  parallel_for((num_nodes() + kNodesATask - 1) / kNodesATask, [&](int64_t task) {
    const int64_t end = std::min(num_nodes(), (task + 1) * kNodesATask);
    for (int64_t node = task * kNodesATask; node < end; ++node)
      std::sort(targets_.begin() + starts_[node], targets_.begin() + starts_[node + 1]);
  });
}

// Merging with the transpose misses the cache far less than a search for each edge would.
void Adjacency::for_each_one_way_edge(const std::function<void(int32_t, int32_t)>& visit) const {
  std::vector<int64_t> ends(starts_.size());
  for (const int32_t target : targets_) ++ends[target + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<int32_t> sources;
  reserve_huge(sources, targets_.size());
  sources.resize(targets_.size());
  for (int32_t source = 0; source < num_nodes(); ++source) {
    for (const int32_t target : targets(source)) sources[ends[target]++] = source;
  }
  for (int32_t node = 0; node < num_nodes(); ++node) {
    int64_t back = node > 0 ? ends[node - 1] : 0;
    int32_t previous = -1;
    for (const int32_t target : targets(node)) {
      while (back < ends[node] && sources[back] < target) ++back;
      if (target != previous && (back == ends[node] || sources[back] != target))
        visit(node, target);
      previous = target;
    }
  }
}

}  // namespace edgefuse::detail
