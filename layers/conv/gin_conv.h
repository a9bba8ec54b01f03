#pragma once

#include <memory>

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct GINConvOptions {
  /// ε, or where it begins if `train_eps` makes it a parameter.
  double eps = 0;
  bool train_eps = false;
};

/// The graph isomorphism layer of Xu et al. (2019):
///
///     x'_i = nn((1 + ε) x_i + Σ_{j → i} x_j)
class GINConv : public Conv {
 public:
  explicit GINConv(std::unique_ptr<Module> nn, const GINConvOptions& options = {});

 protected:
  /// For a variant that reads other inputs.
  GINConv(const ConvInputs& inputs, std::unique_ptr<Module> nn, const GINConvOptions& options);
  /// nn((1 + ε) x + total).
  Tensor update(const Tensor& x, const Tensor& total);

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) override;

  Module& nn_;
  Tensor eps_;
};

}  // namespace edgefuse
