#pragma once

#include <edgefuse/layers/models/models.h>
#include <edgefuse/layers/typed/hetero_conv.h>

namespace edgefuse {

struct HeteroStackOptions {
  /// Channels of each head of a hidden layer.
  int64_t hidden = 64;
  /// Concatenated in hidden layers, and averaged in the last.
  int64_t heads = 1;
  int64_t layers = 2;
  /// Between layers.
  double dropout = 0;
  Activation activation = Activation::ReLU;
  /// Joins what the types of edges give to one type of node.
  Aggregation aggr = Aggregation::Sum;
};

/// What PyG's to_hetero makes of a stack of SAGE, GAT, GATv2 or Transformer layers: a copy of each
/// for each type of edge, as in "convs.0.user__rates__movie". None adds self loops.
class HeteroStack : public Module {
 public:
  HeteroStack(Architecture architecture, const std::map<std::string, int64_t>& in_channels,
              int64_t out_channels, const std::vector<EdgeType>& edge_types,
              const HeteroStackOptions& options = {});

  /// The graph must have all the types of edges, though some may have no edges.
  HeteroFeatures operator()(const HeteroFeatures& x, const HeteroGraph& graph);

 private:
  detail::ConvByType::mapped_type add_conv(Architecture architecture, const std::string& name,
                                           InChannels in, const LayerSize& size);

  HeteroStackOptions options_;
  std::vector<detail::ConvByType> layers_;
};

}  // namespace edgefuse
