#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/core/dtype.h>

// What one batch of neighbour sampling reads and writes, on either device. A plain graph has one
// type of node and one relation.
namespace edgefuse::detail::neighbors {

inline constexpr int kMostHops = 16;
inline constexpr int32_t kUnreached = INT32_MAX;

/// Aligned as fused kernels expect of all that they read.
struct alignas(16) Count {
  int64_t value;
};

/// One relation of the whole graph. See SortedEdges.
struct Whole {
  int source_type = 0, target_type = 0;
  int64_t fanout[kMostHops] = {};
  const int32_t* starts = nullptr;
  const int32_t* sources = nullptr;
  const int32_t* numbers = nullptr;  ///< Null if the edges' numbers are not wanted.
  const int64_t* totals = nullptr;   ///< Null if all weigh the same.
  const double* times = nullptr;     ///< Null if all are timeless.
};

/// The sampled nodes of one type. Level k has those within k hops.
struct NodeSet {
  int64_t in_whole = 0;
  int64_t most[kMostHops + 1] = {};  ///< Of each level.
  /// For each node of the whole graph, its number here or kUnreached. Trees have no use for it.
  int32_t* table = nullptr;
  int32_t* nodes = nullptr;
  int32_t* trees = nullptr;  ///< By time: for each node, the position of its seed.
  Count* counts = nullptr;
};

struct EdgeSet {
  int32_t* sources = nullptr;  ///< Null if the set is not wanted.
  int32_t* targets = nullptr;
  /// Of the sampled edges, their numbers in the whole graph; of those that are no loops, their
  /// numbers among the sampled; and of a set with added loops, its edges level by level.
  int32_t* numbers = nullptr;
  Count* counts = nullptr;  ///< For each level, those that lead to its nodes.
};

/// The sampled edges of one relation, and what layers derive from them.
struct EdgeSets {
  int64_t most[kMostHops + 1] = {};
  bool may_grow[kMostHops] = {};  ///< At each hop.
  EdgeSet drawn, without_loops, with_loops, with_one_loop_each;
};

/// An argument with an entry for each seed.
struct Column {
  const void* values = nullptr;
  DType dtype = DType::Int64;
};

/// The seeds, or the other ends of their pairs.
struct Ends {
  int type = 0;
  Column given;
  int32_t* numbered = nullptr;
};

/// The nodes and edges around some seeds.
struct Reach {
  int hops = 0;
  std::vector<Ends> ends;               ///< Two for pairs.
  const int64_t* seed_count = nullptr;  ///< If null, most_seeds.
  int64_t most_seeds = 0;
  std::vector<NodeSet> types;
  std::vector<EdgeSets> relations;
  int32_t* ranks = nullptr;  ///< Scratch. Null if nothing is to be sampled.
};

/// For each node, a linked list of its partners in a batch of pairs. Entry 2i + k is end k of pair
/// i.
struct Partners {
  int32_t* heads[2] = {};  ///< For the type of each end. kUnreached ends a list.
  int32_t* next = nullptr;
  int32_t* others = nullptr;
};

struct Job {
  std::vector<Whole> wholes;
  bool replace = false, latest = false;
  uint64_t key = 0;
  const int64_t* counter = nullptr;  ///< Added to the key, if given.

  /// If the seeds are a share of a batch: the first levels around all of it. A node then gets the
  /// fan-out of the hop at which the whole batch reaches it, so that sharing changes no result.
  Reach batch;
  Reach own;
  Partners partners;

  /// If not null, each seed grows a tree of its own, from what is no later than its entry here.
  double* seed_times = nullptr;
  /// Where those come from: a column with an entry for each seed, or else one for each node.
  Column given_times;
  const double* node_times = nullptr;
};

void run_on_the_cpu(const Job& job);
void queue_on_the_gpu(const Job& job);

}  // namespace edgefuse::detail::neighbors
