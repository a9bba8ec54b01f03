#pragma once

#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/sampling/neighbor_sampler.h>

namespace edgefuse {

/// As NeighborOptions. A map may leave out any type.
struct HeteroNeighborOptions {
  /// For each hop, the most in-edges of each type to follow from a node; -1 for all.
  std::vector<int64_t> fanout;
  std::map<EdgeType, std::vector<int64_t>> fanouts;  ///< For the types that have their own.
  bool replace = false;
  HeteroEdgeValues weights;
  uint64_t seed = 0;
  HeteroEdgeValues edge_times;  ///< A reverse relation that is left out has its original's.
  HeteroFeatures node_times;
  bool latest = false;
};

/// As NeighborBatch. It has every type, though some may have no rows.
struct HeteroBatch {
  /// The batch's rows of features that are for the whole graph.
  HeteroFeatures rows_of(const HeteroFeatures& x) const;

  HeteroGraph graph;
  HeteroFeatures nodes, trees;
  HeteroEdgeValues edges;
  Tensor seeds, partners;
};

/// NeighborSampler for several types of nodes. It too can be called in a compiled function.
class HeteroSampler {
 public:
  HeteroSampler(const HeteroGraph& graph, const HeteroNeighborOptions& options);

  /// Around nodes of one type. Without a `batch` number it is a random op.
  HeteroBatch sample(const std::string& type, const Seeds& seeds,
                     std::optional<uint64_t> batch = {}) const;
  /// Around pairs of a source and a target. Edges of all types between them are kept out, since a
  /// reverse relation may have any name.
  HeteroBatch sample_pairs(const EdgeType& type, const Seeds& seeds,
                           std::optional<uint64_t> batch = {}) const;

 private:
  int number_of(const std::string& type) const;
  HeteroBatch sample_ends(const std::vector<int>& types, const Seeds& seeds,
                          std::optional<uint64_t> batch) const;

  std::vector<std::string> node_types_;
  std::vector<EdgeType> edge_types_;
  std::shared_ptr<const detail::Neighborhoods> neighborhoods_;
};

}  // namespace edgefuse
