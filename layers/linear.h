#pragma once

#include <cstdint>

#include <edgefuse/core/module/module.h>

namespace edgefuse {

/// How a weight matrix is first drawn.
enum class Initializer : uint8_t {
  FanIn,   ///< Uniform within 1 / sqrt(inputs), as in PyTorch.
  Glorot,  ///< Uniform within sqrt(6 / (inputs + outputs)).
};

struct LinearOptions {
  bool bias = true;
  Initializer weight_initializer = Initializer::FanIn;
};

/// y = x Wᵀ + b, over the last dimension.
class Linear : public Module {
 public:
  Linear(int64_t in_channels, int64_t out_channels, const LinearOptions& options = {});

  Tensor forward(const Tensor& x) override;

  /// [out_channels, in_channels].
  const Tensor& weight() const { return weight_; }
  /// [out_channels], or undefined.
  const Tensor& bias() const { return bias_; }

 private:
  Tensor weight_;
  Tensor bias_;
};

}  // namespace edgefuse
