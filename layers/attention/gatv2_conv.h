#pragma once

#include <cstdint>

#include <edgefuse/layers/attention/attention_conv.h>
#include <edgefuse/layers/edges/self_loops.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

/// As GATConvOptions, and `share_weights`.
struct GATv2ConvOptions {
  int64_t heads = 1;
  bool concat = true;
  double negative_slope = 0.2;
  double dropout = 0;
  bool add_self_loops = true;
  int64_t edge_dim = 0;
  LoopFill fill_value = Aggregation::Mean;
  bool bias = true;
  /// Uses W_l in the place of W_r.
  bool share_weights = false;
  bool residual = false;
};

/// The dynamic attention layer of Brody, Alon and Yahav (2022). For each head:
///
///     α_ij = softmax_j a · LeakyReLU(W_l x_j + W_r x_i + W_e e_ji)
///     x'_i = Σ_{j → i} α_ij W_l x_j + b
class GATv2Conv : public AttentionConv {
 public:
  GATv2Conv(InChannels in_channels, int64_t out_channels, const GATv2ConvOptions& options = {});

 private:
  Attention compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  GATv2ConvOptions options_;
  Linear* lin_l_ = nullptr;
  Linear* lin_r_ = nullptr;
  Linear* lin_edge_ = nullptr;
  Linear* res_ = nullptr;
  Tensor att_, bias_;
};

}  // namespace edgefuse
