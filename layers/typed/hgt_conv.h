#pragma once

#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct HGTConvOptions {
  /// They share the output channels.
  int64_t heads = 1;
};

/// The heterogeneous graph transformer of Hu et al. (2020). For an edge j → i of the type r:
///
///     α_ij = softmax_j (p_r · q_i · (k_j K_r) / sqrt(d)),   x'_i = W gelu(Σ_j α_ij v_j V_r)
///
/// where the softmax is over edges of all types, and q, k, v and W are each type of node's own. If
/// x_i is as wide, a learned gate mixes it in.
class HGTConv : public Module {
 public:
  /// To load PyG's weights, give the types of edges in the order of its metadata.
  HGTConv(const std::map<std::string, int64_t>& in_channels, int64_t out_channels,
          const std::vector<EdgeType>& edge_types, const HGTConvOptions& options = {});

  /// Gives features to the types that its edges lead to. The graph may lack some types of edges.
  HeteroFeatures operator()(const HeteroFeatures& x, const HeteroGraph& graph);

 private:
  struct OfNodes {
    Linear *kqv, *out;
    Tensor skip;
  };
  struct OfEdges {
    int64_t number;
    Tensor prior;
  };

  /// That type's matrix for each head, along a diagonal.
  Tensor matrix_of(const Tensor& matrices, const OfEdges& type) const;

  int64_t heads_, channels_;
  std::map<std::string, OfNodes> nodes_;
  std::map<EdgeType, OfEdges> edges_;
  Tensor k_rel_, v_rel_;
};

}  // namespace edgefuse
