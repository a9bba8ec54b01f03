#pragma once

#include <cstdint>

#include <edgefuse/layers/attention/attention_conv.h>
#include <edgefuse/layers/edges/self_loops.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct GATConvOptions {
  int64_t heads = 1;
  /// Concatenates the heads, or else averages them.
  bool concat = true;
  double negative_slope = 0.2;
  /// On the attention weights.
  double dropout = 0;
  /// Gives each node exactly one loop. A bipartite graph needs this off.
  bool add_self_loops = true;
  /// The width of edge features, or 0 for none.
  int64_t edge_dim = 0;
  /// The edge features of the added loops.
  LoopFill fill_value = Aggregation::Mean;
  bool bias = true;
  /// Adds a linear map of each target's own features.
  bool residual = false;
};

/// The graph attention layer of Veličković et al. (2018). For each head:
///
///     α_ij = softmax_j LeakyReLU(a_src · W x_j + a_dst · W x_i + a_edge · W_e e_ji)
///     x'_i = Σ_{j → i} α_ij W x_j + b
///
/// Built with a pair of input widths, it has one W for sources and another for targets.
class GATConv : public AttentionConv {
 public:
  GATConv(InChannels in_channels, int64_t out_channels, const GATConvOptions& options = {});

 private:
  Attention compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;
  Tensor edge_scores(const Tensor& edge_attr) const;

  GATConvOptions options_;
  Linear* lin_src_ = nullptr;
  Linear* lin_dst_ = nullptr;
  Linear* lin_edge_ = nullptr;
  Linear* res_ = nullptr;
  Tensor att_src_, att_dst_, att_edge_, bias_;
};

}  // namespace edgefuse
