#pragma once

#include <utility>
#include <vector>

#include <edgefuse/train/optim/optimizer.h>

namespace edgefuse {

/// PyTorch's defaults. The betas and eps are β₁, β₂ and ε below.
struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  /// An L2 penalty, added to the gradient.
  double weight_decay = 0;
  /// Makes it AdamW: each step first multiplies the parameters by 1 − lr · weight_decay instead.
  bool decoupled_weight_decay = false;
};

/// Adam (Kingma and Ba, 2015), as PyTorch computes it. At step t, for the gradient g:
///
///     m ← β₁ m + (1 − β₁) g,    v ← β₂ v + (1 − β₂) g²
///     p ← p − lr · m / (1 − β₁ᵗ) / (sqrt(v / (1 − β₂ᵗ)) + ε)
///
/// Each parameter has its own t, which counts the steps at which it had a gradient.
class Adam : public Optimizer {
 public:
  /// Build it once the model is on its device. Throws if an option is out of range.
  explicit Adam(std::vector<Tensor> parameters, const AdamOptions& options = {})
      : Adam(std::vector<ParameterGroup>{{.parameters = std::move(parameters)}}, options) {}
  explicit Adam(const std::vector<ParameterGroup>& groups, const AdamOptions& options = {});

 private:
  void update() override;

  AdamOptions options_;
  Tensor steps_;  ///< [parameters]: one tensor, so that one kernel advances all the counts.
  std::vector<Tensor> first_moments_;
  std::vector<Tensor> second_moments_;
};

/// As AdamOptions, but the decay is always decoupled, and is on by default.
struct AdamWOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {})
      : AdamW(std::vector<ParameterGroup>{{.parameters = std::move(parameters)}}, options) {}
  explicit AdamW(const std::vector<ParameterGroup>& groups, const AdamWOptions& options = {})
      : Adam(groups,
             {options.lr, options.beta1, options.beta2, options.eps, options.weight_decay, true}) {}
};

}  // namespace edgefuse
