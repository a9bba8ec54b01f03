#pragma once

#include <cstdint>
#include <string>

#include <edgefuse/core/graph.h>

namespace edgefuse {

/// One graph with features and labels on its nodes. Copies share their data.
struct Dataset {
  std::string name;
  Tensor x;  ///< [nodes, features], float32.
  Graph graph;
  Tensor y;  ///< [nodes], int64; negative for an unlabelled node. Undefined if there are no labels.
  Tensor train, val, test;  ///< Ascending node indices, int64. Empty if there is no such split.

  int64_t num_nodes() const { return x.size(0); }
  int64_t num_features() const { return x.size(1); }
  /// The largest label plus one, or 0 without labels. It reads `y`, so it waits for the device.
  int64_t num_classes() const;
  Device device() const { return x.device(); }

  Dataset to(Device target) const;
};

/// The counts that describe a data set.
struct DatasetSummary {
  int64_t nodes = 0;
  int64_t edges = 0;  ///< Directed, with loops and duplicates.
  int64_t features = 0;
  int64_t classes = 0;
  int64_t train = 0;
  int64_t val = 0;
  int64_t test = 0;
  int64_t isolated = 0;  ///< Nodes with no edge to or from another node.
  int64_t self_loops = 0;
  int64_t duplicate_edges = 0;  ///< Edges that repeat an earlier one, in the same direction.

  bool operator==(const DatasetSummary&) const = default;
};

DatasetSummary summarize(const Dataset& data);

}  // namespace edgefuse
