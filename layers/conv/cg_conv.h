#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct CGConvOptions {
  /// PyG's dim: the width of the edge features, or 0 for none.
  int64_t edge_dim = 0;
  Aggregation aggr = Aggregation::Sum;
  /// Normalises the sum.
  bool batch_norm = false;
  bool bias = true;
};

/// The crystal graph convolution of Xie and Grossman (2018):
///
///     x'_i = x_i + Σ_{j → i} σ(W_f z + b_f) ⊙ softplus(W_s z + b_s),    z = x_i ‖ x_j ‖ e_ji
class CGConv : public Conv {
 public:
  explicit CGConv(InChannels channels, const CGConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  Aggregation aggr_;
  Linear &lin_f_, &lin_s_;
  Module* bn_;
};

}  // namespace edgefuse
