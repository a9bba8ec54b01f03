#pragma once

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

struct AdamStep {
  double beta1 = 0, beta2 = 0, eps = 0;
  double weight_decay = 0;  ///< Of the L2 penalty, whose gradient is added.
  /// Scalars of the parameter's type: the rate over 1 − β₁ᵗ, and √(1 − β₂ᵗ).
  Tensor step_size, correction;
  Tensor shrinkage;  ///< If it is defined, it multiplies the parameter first.
};

/// Updates a parameter and its moments from its gradient. A trace sees plain ops. Eager mode takes
/// one kernel for them all, as PyTorch's fused Adam does: they would be half of a step's launches.
void adam_step(const Tensor& parameter, const Tensor& grad, const Tensor& first,
               const Tensor& second, const AdamStep& step);

}  // namespace edgefuse::detail
