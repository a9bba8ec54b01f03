#pragma once

#include <vector>

#include <edgefuse/train/optim/optimizer.h>

namespace edgefuse {

/// PyTorch's defaults. There is no dampening.
struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  /// An L2 penalty, added to the gradient.
  double weight_decay = 0;
  /// Needs momentum.
  bool nesterov = false;
};

/// Gradient descent, as PyTorch computes it. For the gradient g and the momentum μ:
///
///     v ← μ v + g,    p ← p − lr · v,    or with Nesterov's momentum  p ← p − lr · (g + μ v)
class SGD : public Optimizer {
 public:
  /// Build it once the model is on its device. Throws if an option is out of range.
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {})
      : SGD(std::vector<ParameterGroup>{{.parameters = std::move(parameters)}}, options) {}
  explicit SGD(const std::vector<ParameterGroup>& groups, const SGDOptions& options = {});

 private:
  void update() override;

  SGDOptions options_;
  std::vector<Tensor> velocities_;
};

}  // namespace edgefuse
