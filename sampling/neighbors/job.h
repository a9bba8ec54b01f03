#pragma once

#include <cstdint>

// What one batch of neighbour sampling reads and writes. It is plain data, for either device.
namespace edgefuse::detail::neighbors {

inline constexpr int kMostHops = 16;
inline constexpr int32_t kUnreached = INT32_MAX;

/// Aligned as fused kernels expect of all that they read.
struct alignas(16) Count {
  int64_t value;
};

/// See SortedEdges.
struct Whole {
  int64_t nodes = 0;
  const int32_t* starts = nullptr;
  const int32_t* sources = nullptr;
  const int32_t* numbers = nullptr;  ///< Null if the edges' numbers are not wanted.
  const int64_t* totals = nullptr;   ///< Null if all weigh the same.
};

struct EdgeSet {
  int32_t* sources = nullptr;  ///< Null if the set is not wanted.
  int32_t* targets = nullptr;
  /// Of the sampled edges, their numbers in the whole graph; of those that are no loops, their
  /// numbers among the sampled; and of a set with added loops, its edges level by level.
  int32_t* numbers = nullptr;
  Count* counts = nullptr;  ///< For each level, those that lead to its nodes.
};

/// The nodes and edges around some seeds. Level k has the nodes within k hops.
struct Reach {
  int hops = 0;
  const void* given = nullptr;  ///< The seeds; null if there is nothing to do.
  bool given_as_int64 = false;
  const int64_t* given_count = nullptr;  ///< If null, most_seeds.
  int64_t most_seeds = 0;
  int64_t most_nodes[kMostHops + 1] = {};  ///< Of each level.
  int64_t most_edges[kMostHops + 1] = {};

  int32_t* table = nullptr;  ///< For each node of the whole graph, its number here or kUnreached.
  int32_t* ranks = nullptr;  ///< Scratch.
  int32_t* seeds = nullptr;
  int32_t* nodes = nullptr;
  Count* node_counts = nullptr;
  EdgeSet edges;
};

struct Job {
  Whole whole;
  int64_t fanout[kMostHops] = {};
  bool replace = false;
  uint64_t key = 0;
  const int64_t* counter = nullptr;  ///< Added to the key, if given.

  /// If the seeds are a share of a batch: the first levels around all of it. A node then gets the
  /// fan-out of the hop at which the whole batch reaches it, so that sharing changes no result.
  Reach batch;
  Reach own;
  EdgeSet without_loops, with_loops, with_one_loop_each;
};

void run_on_the_cpu(const Job& job);
void queue_on_the_gpu(const Job& job);

}  // namespace edgefuse::detail::neighbors
