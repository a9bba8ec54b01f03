#pragma once

#include <optional>
#include <vector>

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

/// For the weights A and the diagonal matrix D of degrees.
enum class Laplacian : uint8_t {
  Symmetric,      ///< I − D^(−1/2) A D^(−1/2)
  RandomWalk,     ///< I − D^(−1) A
  Combinatorial,  ///< D − A
};

struct ChebConvOptions {
  Laplacian normalization = Laplacian::Symmetric;
  /// The Laplacian's largest eigenvalue. If unset, twice its largest diagonal entry.
  std::optional<double> lambda_max;
  bool bias = true;
};

/// The spectral filter of Defferrard et al. (2016), in K Chebyshev polynomials:
///
///     X' = Σ_{k < K} Z_k W_kᵀ + b,    Z_0 = X,    Z_1 = L̂ X,    Z_k = 2 L̂ Z_{k−1} − Z_{k−2}
///
/// where L̂ = 2 L / λ_max − I. Loops do not count, and degrees are of out-edges.
class ChebConv : public Conv {
 public:
  /// `terms` is K, at least 1.
  ChebConv(int64_t in_channels, int64_t out_channels, int64_t terms,
           const ChebConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  ChebConvOptions options_;
  std::vector<Linear*> lins_;
  Tensor bias_;
};

}  // namespace edgefuse
