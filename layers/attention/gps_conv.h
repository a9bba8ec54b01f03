#pragma once

#include <array>
#include <memory>

#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/sequences/multihead_attention.h>

namespace edgefuse {

struct GPSConvOptions {
  /// Of the attention. They must divide the channels.
  int64_t heads = 1;
  /// On the results of the convolution and the attention, and in the MLP.
  double dropout = 0;
  Activation act = Activation::ReLU;
  Norm norm = Norm::Batch;
  /// On the attention weights.
  double attention_dropout = 0;
};

/// The graph transformer layer of Rampášek et al. (2022):
///
///     H = norm_1(X + conv(X, A)) + norm_2(X + attention(X)),    X' = norm_3(H + MLP(H))
///
/// Each node attends to all the nodes of its own graph.
class GPSConv : public GraphModule {
 public:
  /// `conv` keeps the number of channels. It may be null.
  GPSConv(int64_t channels, std::unique_ptr<Module> conv, const GPSConvOptions& options = {});

  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) override;
  using GraphModule::forward;

 private:
  int64_t channels_;
  double dropout_;
  Module* conv_;
  MultiheadAttention& attn_;
  Sequential& mlp_;
  std::array<Module*, 3> norms_{};
};

}  // namespace edgefuse
