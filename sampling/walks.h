#pragma once

#include <cstdint>
#include <memory>

#include <edgefuse/sampling/subgraph.h>

namespace edgefuse {

/// Uniform random walks along edges, on the CPU. Copies share their data.
class RandomWalker {
 public:
  /// The seed, with the arguments of walk(), fixes every step.
  explicit RandomWalker(const Graph& graph, uint64_t seed = 0);

  /// [starts, 1 + steps] of int64. A walk stays at a node that no edge leaves.
  Tensor walk(const Tensor& starts, int64_t steps, uint64_t batch = 0) const;

 private:
  std::shared_ptr<const detail::InEdges> reversed_;
  uint64_t seed_;
};

/// A batch has at most roots × (1 + steps) nodes.
struct SaintOptions {
  /// Walks for each batch, from nodes drawn uniformly.
  int64_t roots = 1000;
  int64_t steps = 2;  ///< Of each walk.
  /// Batches are drawn ahead until they have held each node so often on average. With 0, all
  /// weights are 1.
  int64_t coverage = 50;
  uint64_t seed = 0;  ///< Fixes the batches and their weights.
};

/// What a SaintSampler gives, on the CPU.
struct SaintBatch : Subgraph {
  /// Weights that undo the sampling's bias: of each node's loss, summed, and each edge's message.
  Tensor node_norm, edge_norm;
};

/// GraphSAINT's random-walk sampler (Zeng et al., 2020): a batch is the subgraph among the nodes
/// that some walks visit.
class SaintSampler {
 public:
  /// Estimates the weights, which takes time in proportion to the coverage.
  SaintSampler(const Graph& graph, const SaintOptions& options = {});

  /// The same number always gives the same batch.
  SaintBatch sample(uint64_t batch) const;

 private:
  Subgraph draw(uint64_t batch) const;

  SaintOptions options_;
  RandomWalker walker_;
  std::shared_ptr<const detail::InEdges> whole_;
  Tensor node_norm_, edge_norm_;
};

}  // namespace edgefuse
