#pragma once

#include <vector>

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct TAGConvOptions {
  /// PyG's K.
  int64_t hops = 3;
  bool bias = true;
  bool normalize = true;
};

/// The topology-adaptive convolution of Du et al. (2017), with A normalised as in LGConv:
///
///     X' = Σ_{k = 0}^K A^k X W_kᵀ + b
class TAGConv : public Conv {
 public:
  TAGConv(int64_t in_channels, int64_t out_channels, const TAGConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  bool normalize_;
  std::vector<Linear*> lins_;
  Tensor bias_;
};

}  // namespace edgefuse
