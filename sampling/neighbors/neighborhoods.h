#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <edgefuse/sampling/neighbor_sampler.h>
#include <edgefuse/sampling/neighbors/neighbor_feed.h>

namespace edgefuse::detail {

/// A NeighborSampler, with what fit() needs besides.
class Neighborhoods {
 public:
  Neighborhoods(const SamplePlan& plan, uint64_t seed);

  /// Without a `number` it is a random op. If the seeds are a share of `all_seeds`, each gets the
  /// same edges around it as in a sample of those.
  NeighborBatch sample(const Tensor& seeds, std::optional<uint64_t> number,
                       const Tensor& all_seeds = {}) const;

  /// The most nodes that a batch can have, for inputs of up to so many seeds.
  int64_t most_nodes(const Shape& seeds) const { return feed_.capacities(seeds)[feed_.hops()]; }
  const SortedEdges& whole() const { return *plan_.whole; }

 private:
  struct Spare {
    Shape rows;
    std::unique_ptr<Feed::Filler> memory;
  };

  NeighborBatch sample_now(const std::vector<Tensor>& inputs, uint64_t number) const;
  NeighborBatch trace(const std::vector<Tensor>& inputs, std::optional<uint64_t> number) const;
  Spare memory_for(const Shape& rows) const;

  SamplePlan plan_;
  uint64_t key_;
  NeighborFeed feed_;
  mutable std::vector<Spare> spares_;  ///< One for each thread that has sampled at once.
  mutable std::mutex spares_mutex_;
};

}  // namespace edgefuse::detail
