#pragma once

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct RGATConvOptions {
  /// If not 0, each W_r is a learned mix of so many shared matrices.
  int64_t num_bases = 0;
  int64_t heads = 1;
  /// Concatenates the heads, or else averages them.
  bool concat = true;
  double negative_slope = 0.2;
  /// On the attention weights.
  double dropout = 0;
  bool bias = true;
};

/// The relational attention layer of Busbridge et al. (2019), in PyG's default form: additive, and
/// with one softmax over the in-edges of all types r.
///
///     α_ij = softmax_j LeakyReLU(x_i W_r Q + x_j W_r K),   x'_i = Σ_j α_ij x_j W_r + b
class RGATConv : public Conv {
 public:
  RGATConv(int64_t in_channels, int64_t out_channels, int64_t num_relations,
           const RGATConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_type) override;

  int64_t num_relations_, out_channels_;
  RGATConvOptions options_;
  Tensor q_, k_, weight_, att_, bias_;
};

}  // namespace edgefuse
