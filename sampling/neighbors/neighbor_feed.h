#pragma once

#include <edgefuse/core/tracing/feed.h>
#include <edgefuse/sampling/neighbors/sorted_edges.h>

namespace edgefuse::detail {

struct SamplePlan {
  std::shared_ptr<const SortedEdges> whole;
  std::vector<int64_t> fanout;
  bool replace = false;
  /// A bound on a batch's edges that the caller vouches for, to spare memory.
  int64_t most_edges = INT64_MAX;
};

/// Neighbour sampling. Its inputs are the seeds, and any whole batch that those are a share of.
class NeighborFeed : public Feed {
 public:
  /// The sampled edges, and what layers derive from them.
  enum class Set : uint8_t { Sampled, WithoutLoops, WithLoops, WithOneLoopEach };

  // The numbers of its outputs and counts. See neighbors::EdgeSet.
  static constexpr int kSeeds = 0, kNodes = 1;
  static int sources(Set set) { return 2 + 3 * static_cast<int>(set); }
  static int targets(Set set) { return sources(set) + 1; }
  static int numbers(Set set) { return sources(set) + 2; }
  int first_count(Set set) const { return (1 + static_cast<int>(set)) * (hops() + 1); }

  /// `key` is added to the ordinal of each batch.
  NeighborFeed(SamplePlan plan, uint64_t key);

  int hops() const { return static_cast<int>(plan_.fanout.size()); }
  std::vector<int64_t> capacities(const Shape& input_rows) const override;
  std::unique_ptr<Filler> start(const Shape& input_rows,
                                const std::vector<bool>& wanted) const override;

 private:
  class Memory;

  SamplePlan plan_;
  uint64_t key_;
};

}  // namespace edgefuse::detail
