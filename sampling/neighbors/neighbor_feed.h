#pragma once

#include <edgefuse/core/tracing/feed.h>
#include <edgefuse/sampling/neighbors/sample_plan.h>

namespace edgefuse::detail {

/// Neighbour sampling, as work ahead of a program.
class NeighborFeed : public Feed {
 public:
  /// The sampled edges, and what layers derive from them. A bipartite relation has only the first.
  enum class Set : uint8_t { Sampled, WithoutLoops, WithLoops, WithOneLoopEach };

  /// Where a set of nodes or edges lies among the outputs and the counts. The outputs are nodes and
  /// trees; or sources, targets and numbers. See neighbors::NodeSet and neighbors::EdgeSet.
  struct Place {
    int output = 0, count = 0;
  };
  static constexpr int kSeeds = 0, kPartners = 1;
  static constexpr int kTrees = 1, kTargets = 1, kNumbers = 2;  ///< From a Place's output.

  /// `key` is added to the ordinal of each batch.
  NeighborFeed(SamplePlan plan, SeedForm form, uint64_t key);

  Place of_type(size_t type) const { return types_[type]; }
  Place of_edges(size_t relation, Set set = Set::Sampled) const {
    return relations_[relation][static_cast<size_t>(set)];
  }

  std::vector<int64_t> capacities(const Shape& input_rows) const override;
  std::unique_ptr<Filler> start(const Shape& input_rows,
                                const std::vector<bool>& wanted) const override;

 private:
  class Memory;

  /// Gives the place of the next outputs, and their levels new counts.
  Place add_nesting();

  SamplePlan plan_;
  SeedForm form_;
  uint64_t key_;
  std::vector<Place> types_;
  std::vector<std::vector<Place>> relations_;
};

}  // namespace edgefuse::detail
