#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct SGConvOptions {
  /// PyG's K.
  int64_t hops = 1;
  bool add_self_loops = true;
  bool bias = true;
};

/// The simplified graph convolution of Wu et al. (2019), with Â normalised as in GCNConv:
///
///     X' = Â^K X Wᵀ + b
class SGConv : public Conv {
 public:
  SGConv(int64_t in_channels, int64_t out_channels, const SGConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  SGConvOptions options_;
  Linear& lin_;
};

}  // namespace edgefuse
