#pragma once

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct GCN2ConvOptions {
  /// β = log(theta / layer + 1), for the layer's number from 1. With neither, β is 1.
  double theta = 0;
  int64_t layer = 0;
  /// If off, X_0 has a matrix of its own.
  bool shared_weights = true;
  bool add_self_loops = true;
  /// If off, no loops are added either.
  bool normalize = true;
};

/// The GCNII layer of Chen et al. (2020), with Â normalised as in GCNConv:
///
///     X' = ((1 − α) Â X + α X_0) ((1 − β) I + β W)
class GCN2Conv : public Module {
 public:
  /// It keeps the number of channels. `alpha` is in [0, 1].
  GCN2Conv(int64_t channels, double alpha, const GCN2ConvOptions& options = {});

  /// `x_0` is what the first such layer was given.
  Tensor operator()(const Tensor& x, const Tensor& x_0, const Graph& graph,
                    const Tensor& edge_weight = {});

 private:
  ConvInputs inputs_;
  double alpha_, beta_ = 1;
  GCN2ConvOptions options_;
  Tensor weight1_, weight2_;
};

}  // namespace edgefuse
