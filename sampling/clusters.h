#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <edgefuse/sampling/subgraph.h>

namespace edgefuse {

/// For each node, which of `parts` it is in, as int64: parts of about one size, with few edges
/// between them. It needs a build with METIS.
Tensor partition_graph(const Graph& graph, int64_t parts, uint64_t seed = 0);

/// Cluster-GCN (Chiang et al., 2019): a batch is the subgraph among the nodes of a few clusters.
class ClusterSampler {
 public:
  /// `clusters` has a number for each node, as partition_graph() gives.
  ClusterSampler(const Graph& graph, const Tensor& clusters, int64_t clusters_a_batch = 1,
                 uint64_t seed = 0);

  /// In each epoch. The last may have fewer clusters.
  int64_t num_batches() const;
  /// The batches of one epoch hold each node once. Each epoch deals the clusters out anew.
  Subgraph sample(int64_t epoch, int64_t batch) const;

 private:
  std::shared_ptr<const detail::InEdges> whole_;
  std::vector<std::vector<int32_t>> members_;
  int64_t clusters_a_batch_;
  uint64_t seed_;
};

}  // namespace edgefuse
