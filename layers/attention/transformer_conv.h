#pragma once

#include <cstdint>

#include <edgefuse/layers/attention/attention_conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct TransformerConvOptions {
  int64_t heads = 1;
  /// Concatenates the heads, or else averages them.
  bool concat = true;
  /// Mixes the skip term and the messages through a learned gate, instead of adding them.
  bool beta = false;
  /// On the attention weights.
  double dropout = 0;
  /// The width of edge features, or 0 for none.
  int64_t edge_dim = 0;
  bool bias = true;
  /// Includes the skip term.
  bool root_weight = true;
};

/// The graph transformer layer of Shi et al. (2021). For each head of C channels:
///
///     α_ij = softmax_j (W_q x_i) · (W_k x_j + W_e e_ji) / sqrt(C)
///     x'_i = W_skip x_i + Σ_{j → i} α_ij (W_v x_j + W_e e_ji)
///
/// It adds no self loops, and attend() gives the weights before dropout.
class TransformerConv : public AttentionConv {
 public:
  TransformerConv(InChannels in_channels, int64_t out_channels,
                  const TransformerConvOptions& options = {});

 private:
  Attention compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;
  Tensor add_skip(const Tensor& messages, const Tensor& x_target);

  bool root_weight_;
  double score_scale_;
  Linear* lin_key_ = nullptr;
  Linear* lin_query_ = nullptr;
  Linear* lin_value_ = nullptr;
  Linear* lin_edge_ = nullptr;
  Linear* lin_skip_ = nullptr;
  Linear* lin_beta_ = nullptr;
};

}  // namespace edgefuse
