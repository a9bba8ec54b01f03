#include <cmath>

#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

Linear::Linear(int64_t in_channels, int64_t out_channels, const LinearOptions& options) {
  detail::at_least(1, in_channels, "Linear: in_channels");
  detail::at_least(1, out_channels, "Linear: out_channels");
  const Shape shape{out_channels, in_channels};
  const double bound = 1 / std::sqrt(static_cast<double>(in_channels));
  const bool use_glorot = options.weight_initializer == Initializer::Glorot;
  weight_ = parameter("weight", use_glorot ? glorot(shape) : uniform(shape, bound));
  if (options.bias) bias_ = parameter("bias", uniform({out_channels}, bound));
}

Tensor Linear::forward(const Tensor& x) { return linear(x, weight_, bias_); }

}  // namespace edgefuse
