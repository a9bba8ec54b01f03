#pragma once

#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// A typed data set as typed layers and HeteroSampler take it: PyG's HeteroData.
struct HeteroDataset {
  /// Each type's own features. One that has none gets a column of ones.
  HeteroFeatures x;
  /// A reverse type's relation begins with "rev_". The rows of a labelled table of edges are nodes,
  /// to which {source, relation + "_source", relation} and the like for the target lead.
  HeteroGraph graph;
  HeteroEdgeValues edge_attr, edge_time;  ///< For the types that have any.
  HeteroFeatures node_time;
  /// The type that has labels, or "". They and the splits are as in a Dataset, for its nodes alone.
  std::string labelled;
  Tensor y, train, val, test;

  /// The widths of x, as typed layers take them.
  std::map<std::string, int64_t> in_channels() const;
};

/// Takes apart what load_typed_graph(), or load_dataset() of a typed set, has joined. The result is
/// on the same device.
HeteroDataset to_hetero(const Dataset& data);

}  // namespace edgefuse
