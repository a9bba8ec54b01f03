#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse::detail {

/// Edges on the host, while a graph is being built.
struct EdgeList {
  std::vector<int32_t> sources;
  std::vector<int32_t> targets;

  /// The edges of `graph`, in its order.
  static EdgeList of(const Graph& graph);

  void add(int64_t source, int64_t target) {
    sources.push_back(static_cast<int32_t>(source));
    targets.push_back(static_cast<int32_t>(target));
  }

  /// A graph on the CPU. The list is emptied first, so that a large one is not held three times.
  Graph into_graph(int64_t num_nodes) &&;
};

/// Takes over two int32 vectors whose nodes are known to be in range. Checking them again would
/// take several times their memory.
Graph graph_of_valid_edges(const Tensor& sources, const Tensor& targets, int64_t num_nodes);

/// From `begin` up to, but without, `end`.
std::vector<int64_t> node_range(int64_t begin, int64_t end);

/// The nodes of each of `count` graphs, ascending, given the graph that each node is in.
std::vector<std::vector<int32_t>> nodes_of_each_graph(std::span<const int32_t> graphs,
                                                      int64_t count);

/// A graph's edges on the host, sorted to be looked up by source.
class Adjacency {
 public:
  explicit Adjacency(const Graph& graph);

  int64_t num_nodes() const { return std::ssize(starts_) - 1; }
  /// Ascending, with duplicates.
  std::span<const int32_t> targets(int32_t source) const {
    return {targets_.data() + starts_[source], targets_.data() + starts_[source + 1]};
  }
  /// Visits those that have no edge back, once each, by source and then target.
  void for_each_one_way_edge(
      const std::function<void(int32_t source, int32_t target)>& visit) const;

 private:
  std::vector<int64_t> starts_;
  std::vector<int32_t> targets_;
};

}  // namespace edgefuse::detail
