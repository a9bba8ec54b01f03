#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <edgefuse/sampling/subgraph.h>

namespace edgefuse {

namespace detail {
class Neighborhoods;
}

/// Only `fanout` must be given, with an entry for each layer of the model.
struct NeighborOptions {
  /// For each hop from the seeds, the most in-edges to follow from a node; -1 for all.
  std::vector<int64_t> fanout;
  /// Draws exactly that many, so that some may repeat.
  bool replace = false;
  /// [edges]: an edge's chance is in proportion to its weight, and one of 0 is never drawn.
  Tensor weights;
  uint64_t seed = 0;  ///< Samplers with different ones draw differently for one batch number.

  /// With either, [edges] or [nodes], it samples by time: a seed gets no edge or node that is later
  /// than itself, at any hop. NaN is no time, and no limit. They are compared as float64.
  Tensor edge_times, node_times;
  /// By time: takes each node's latest edges, and draws nothing.
  bool latest = false;
};

/// What to sample around. Only `nodes` must be given.
struct Seeds {
  Tensor nodes;
  /// Makes each seed one of a pair, as for link prediction. No edge between the two ends of any of
  /// the pairs is then drawn, whichever way it points.
  Tensor partners;
  /// For a sampler by time, in the place of the nodes' own. Pairs must have them.
  Tensor times;
};

/// Nodes and edges go hop by hop, the seeds first.
struct NeighborBatch : Subgraph {
  /// For each seed as it was given, repeats included, its node in `graph`. Int32.
  Tensor seeds;
  /// How many each hop added; the nodes' counts begin with that of the distinct seeds. In a
  /// compiled function these are empty.
  std::vector<int64_t> nodes_by_hop, edges_by_hop;
  Tensor partners;  ///< As `seeds`, for any Seeds::partners.
  /// By time, each seed grows a tree of its own, in which a node may recur. This gives each node's
  /// seed, by its position. Int32.
  Tensor trees;
};

/// Multi-hop neighbour sampling (Hamilton, Ying and Leskovec, 2017), on the graph's device; both
/// devices give the same batches. As in PyG, a node's edges are drawn once, at the hop that first
/// reaches it. Copies share their data, and any number of threads may sample at once.
class NeighborSampler {
 public:
  /// Sorts the edges, so make one and keep it. It cannot be made in a compiled function.
  NeighborSampler(const Graph& graph, const NeighborOptions& options);

  /// A random op like dropout: each call draws anew, as manual_seed() decides. A compiled function
  /// may call it on an argument, and then computes for each layer only the rows that it needs.
  NeighborBatch sample(const Tensor& seeds) const;
  /// The same seeds and `batch` number always give the same result.
  NeighborBatch sample(const Tensor& seeds, uint64_t batch) const;
  /// Either of those, for pairs or with times.
  NeighborBatch sample(const Seeds& seeds, std::optional<uint64_t> batch = {}) const;

 private:
  std::shared_ptr<const detail::Neighborhoods> neighborhoods_;
};

}  // namespace edgefuse
