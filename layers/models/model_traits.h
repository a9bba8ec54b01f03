#pragma once

// What training and the program need to know of the built-in models.

#include <edgefuse/layers/models/models.h>

namespace edgefuse::detail {

/// Whether its layers have heads.
constexpr bool has_attention(Architecture architecture) {
  return architecture == Architecture::GAT || architecture == Architecture::GATv2 ||
         architecture == Architecture::Transformer;
}

/// Whether ModelOptions::edge_dim may be set.
constexpr bool reads_edge_features(Architecture architecture) {
  return has_attention(architecture) || architecture == Architecture::GINE;
}

/// Whether it scales each message by its edge's weight.
constexpr bool reads_edge_weights(Architecture architecture) {
  return architecture == Architecture::GCN || architecture == Architecture::APPNP ||
         architecture == Architecture::SGC;
}

/// Takes a ConvStack apart into its layers, for sampling.
struct HopByHop {
  /// Throws unless each layer reaches one hop and gives a row for each node.
  static void check(const ConvStack& model);
  /// Throws if a data set with these edge values lacks any that the model needs.
  static void check_edge_values(const ConvStack& model, const Tensor& edge_weight,
                                const Tensor& edge_attr);
  /// One layer, with its dropout and activation. A GCN takes the edges as gcn_norm() gives them.
  static Tensor forward(ConvStack& model, int64_t layer, const Tensor& x, const Edges& edges,
                        const Tensor& edge_attr);
  /// A whole LightGCN on a sample, whose edges are normalised already. Its gradient is sparse.
  static Tensor light_gcn(const ConvStack& model, const Tensor& x, const Edges& edges);
};

}  // namespace edgefuse::detail
