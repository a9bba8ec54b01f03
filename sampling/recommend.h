#pragma once

#include <vector>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse {

/// Each source's best targets, the best first. All lie on the CPU.
struct Recommendations {
  Tensor sources;  ///< [sources], int64.
  Tensor targets;  ///< [sources, k], int64. A row ends in −1 if there are fewer to give.
  Tensor scores;   ///< [sources, k], float32.
};

/// For each node, the `k` others with the highest link_scores(), leaving out those that `known`
/// joins it to in either direction. Of equal scores the lower node comes first. If every edge of
/// `known` joins two sides, such as users and items, each of the first gets some of the second, and
/// a node with no edge is on neither. It holds a few million scores at a time.
Recommendations recommend(const Tensor& embeddings, const Graph& known, int64_t k);

namespace detail {

/// The nodes that get recommendations, and those that are recommended.
struct Candidates {
  explicit Candidates(const Graph& graph);

  std::vector<int64_t> sources, targets;
  bool are_two_sides = false;
};

Recommendations recommend(const Tensor& embeddings, const Graph& known, int64_t k,
                          const Candidates& candidates);

}  // namespace detail

}  // namespace edgefuse
