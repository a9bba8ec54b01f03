#pragma once

// For link prediction. Pairs of nodes are [2, pairs] of int64. Those that are held out or drawn lie
// on the CPU.

#include <array>

#include <edgefuse/sampling/negative_sampler.h>
#include <edgefuse/sampling/neighbor_sampler.h>

namespace edgefuse {

/// A graph's edges, dealt out by split_links().
struct LinkSplit {
  /// The edges that are left to train on, with all the nodes.
  Subgraph train;
  /// Those held out: one for each pair of nodes.
  Tensor val, test;
};

/// Holds out these shares of the linked pairs. All edges between two nodes go together, whichever
/// way they point, so none gives a held-out pair away. Loops are never held out. In a bipartite
/// graph, source 1 and target 1 are two nodes, and `train.nodes` lists the sources.
LinkSplit split_links(const Graph& graph, double val_share, double test_share, uint64_t seed = 0);

/// For training, validation and testing, as in Kipf and Welling (2016).
inline constexpr std::array kLinkShares{0.85, 0.05, 0.1};

/// Makes `data` a Task::Link. Its linked pairs are dealt out for training, validation and testing
/// in these shares, each part with as many pairs that no edge joins, or with fewer if the graph is
/// nearly complete. Those held out all differ, and none is trained on. Only the training pairs'
/// edges stay in its graph. Dataset::edge_split, or else edge_time, decides in the place of chance;
/// a pair then belongs to the part of its earliest edge, and no edge of a later part stays.
Dataset link_task(const Dataset& data, const std::array<double, 3>& shares = kLinkShares,
                  uint64_t seed = 0);

/// [pairs, 1]: the dot product of the two nodes' rows.
Tensor link_scores(const Tensor& embeddings, const Tensor& pairs);
/// The same for a bipartite graph, whose sides each have their own rows.
Tensor link_scores(const Tensor& of_sources, const Tensor& of_targets, const Tensor& pairs);

/// What sample_links() gives, on the sampler's device. Its seeds are the pairs' ends.
struct LinkBatch : NeighborBatch {
  /// The positive pairs and then the negative ones, as nodes of `graph`.
  Tensor pairs;
  /// 1 or 0 for each, as float32.
  Tensor labels;
};

/// Samples around both ends of every pair, and draws none of the pairs' own edges. In a compiled
/// function, give the sampler Seeds::partners instead.
LinkBatch sample_links(const NeighborSampler& sampler, const Tensor& positives,
                       const Tensor& negatives, uint64_t batch = 0);

}  // namespace edgefuse
