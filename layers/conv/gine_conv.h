#pragma once

#include <edgefuse/layers/conv/gin_conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct GINEConvOptions {
  /// These two are as in GINConvOptions.
  double eps = 0;
  bool train_eps = false;
  /// If not 0, edge features of this width pass through a linear map first. `nn` must then begin
  /// with a Linear, whose input width the map takes.
  int64_t edge_dim = 0;
};

/// GIN with edge features, of Hu et al. (2020):
///
///     x'_i = nn((1 + ε) x_i + Σ_{j → i} ReLU(x_j + e_ji))
class GINEConv : public GINConv {
 public:
  explicit GINEConv(std::unique_ptr<Module> nn, const GINEConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  Linear* lin_ = nullptr;
};

}  // namespace edgefuse
