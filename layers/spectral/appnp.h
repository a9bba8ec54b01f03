#pragma once

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct APPNPOptions {
  /// On the edges' weights. As in PyG, each hop drops from those that the last one kept.
  double dropout = 0;
  bool add_self_loops = true;
  /// If off, no loops are added either.
  bool normalize = true;
};

/// The personalised PageRank of Gasteiger et al. (2019), with Â normalised as in GCNConv:
///
///     Z_0 = X,    Z_{k+1} = (1 − α) Â Z_k + α X,    X' = Z_K
class APPNP : public Conv {
 public:
  /// `hops` is K, and `alpha` the probability of a return to the start.
  APPNP(int64_t hops, double alpha, const APPNPOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  int64_t hops_;
  double alpha_;
  APPNPOptions options_;
};

}  // namespace edgefuse
