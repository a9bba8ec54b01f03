#pragma once

#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct ResGatedGraphConvOptions {
  /// The gate, σ.
  Activation act = Activation::Sigmoid;
  /// If not 0, edge features of this width join the input of the key, the query and the value.
  int64_t edge_dim = 0;
  /// Includes the W_skip term.
  bool root_weight = true;
  bool bias = true;
};

/// The residual gated layer of Bresson and Laurent (2017):
///
///     x'_i = W_skip x_i + Σ_{j → i} σ(W_key x_i + W_query x_j) ⊙ W_value x_j + b
class ResGatedGraphConv : public Conv {
 public:
  ResGatedGraphConv(InChannels in_channels, int64_t out_channels,
                    const ResGatedGraphConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  Activation act_;
  Linear &lin_key_, &lin_query_, &lin_value_;
  Linear* lin_skip_ = nullptr;
  Tensor bias_;
};

}  // namespace edgefuse
