#pragma once

#include <memory>
#include <vector>

#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/norms/norms.h>

namespace edgefuse {

struct MLPOptions {
  /// After each activation.
  double dropout = 0;
  Activation act = Activation::ReLU;
  /// Puts the activation before the norm.
  bool act_first = false;
  Norm norm = Norm::Batch;
  /// Leaves the last layer without norm, activation and dropout.
  bool plain_last = true;
  bool bias = true;
};

/// Linear maps "lins.0", ..., each followed by a norm, the activation and dropout.
class MLP : public GraphwiseModule {
 public:
  /// `channels` lists the input's width, and then each layer's.
  explicit MLP(const std::vector<int64_t>& channels, const MLPOptions& options = {});

  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  MLPOptions options_;
  std::vector<Module*> lins_, norms_;
};

/// One to give to another layer, as in GINConv conv(mlp({16, 32, 32})).
inline std::unique_ptr<Module> mlp(const std::vector<int64_t>& channels,
                                   const MLPOptions& options = {}) {
  return std::make_unique<MLP>(channels, options);
}

}  // namespace edgefuse
