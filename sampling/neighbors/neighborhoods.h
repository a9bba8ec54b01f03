#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <edgefuse/sampling/neighbor_sampler.h>
#include <edgefuse/sampling/neighbors/neighbor_feed.h>

namespace edgefuse::detail {

/// One batch, with an entry for each type of node or each relation.
struct DrawnBatch {
  Tensor seeds, partners;
  std::vector<Tensor> nodes, trees;
  std::vector<Graph> graphs;
  std::vector<Tensor> edges;
  /// Of the first type and relation. Empty in a compiled function.
  std::vector<int64_t> nodes_by_hop, edges_by_hop;
};

/// What the samplers of plain and of typed graphs share, with what fit() needs besides.
class Neighborhoods {
 public:
  Neighborhoods(const SamplePlan& plan, uint64_t seed);

  /// `types` are those of the seeds and of any partners. Without a `number` it is a random op. If
  /// the seeds are a share of `all`, each gets the same edges around it as in a sample of those.
  DrawnBatch sample(const std::vector<int>& types, const Seeds& seeds,
                    std::optional<uint64_t> number, const Seeds& all = {}) const;
  /// The same for a plain graph.
  NeighborBatch sample(const Seeds& seeds, std::optional<uint64_t> number,
                       const Seeds& all = {}) const;

  /// The most nodes that a batch of a plain graph can have, around so many seeds or pairs. A second
  /// number is that of the whole batch.
  int64_t most_nodes(const Shape& seeds, bool are_pairs) const;

 private:
  struct Spare {
    SeedForm form;
    Shape rows;
    std::unique_ptr<Feed::Filler> memory;
  };

  std::vector<Tensor> inputs_of(const SeedForm& form, const Seeds& seeds, const Seeds& all) const;
  DrawnBatch sample_now(const SeedForm& form, const std::vector<Tensor>& inputs,
                        uint64_t number) const;
  Spare memory_for(const NeighborFeed& feed, const SeedForm& form, const Shape& rows) const;
  DrawnBatch sample_from(const NeighborFeed& feed, const SeedForm& form,
                         const std::vector<Tensor>& outputs) const;

  SamplePlan plan_;
  uint64_t key_;
  mutable std::vector<Spare> spares_;  ///< One for each thread that has sampled at once.
  mutable std::mutex spares_mutex_;
};

/// For a plain graph. It sorts the edges.
SamplePlan plan_for(const Graph& graph, const NeighborOptions& options);

}  // namespace edgefuse::detail
