#pragma once

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

/// LightGCN's layer (He et al., 2020), which has no parameters and adds no self loops:
///
///     x'_i = Σ_{j → i} w_ji / sqrt(d_j d_i) · x_j
class LGConv : public Conv {
 public:
  /// Without `normalize`, it does not divide by the degrees.
  explicit LGConv(bool normalize = true);

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  bool normalize_;
};

}  // namespace edgefuse
