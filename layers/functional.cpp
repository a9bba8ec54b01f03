#include <numbers>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/functional.h>

namespace edgefuse {

// Each piecewise-linear function has one condition that its gradient depends on, so that a compiled
// backward pass needs one bit an element. The flat pieces are detached.

namespace {

Tensor clamped(const Tensor& x, double least, double most) {
  return minimum(maximum(x.detach(), least), most);
}

}  // namespace

Tensor hardtanh(const Tensor& x, double min_val, double max_val) {
  if (min_val > max_val) fail("hardtanh: min_val {} is above max_val {}", min_val, max_val);
  return where((x > min_val) & (x < max_val), x, clamped(x, min_val, max_val));
}

Tensor relu6(const Tensor& x) { return hardtanh(x, 0, 6); }

Tensor threshold(const Tensor& x, double limit, double value) {
  return where(x <= limit, value, x);
}

Tensor rrelu(const Tensor& x, double lower, double upper, bool training) {
  if (lower > upper) fail("rrelu: lower {} is above upper {}", lower, upper);
  if (!training) return leaky_relu(x, (lower + upper) / 2);
  return x * where(x > 0, 1, lower + (upper - lower) * rand_like(x));
}

Tensor prelu(const Tensor& x, const Tensor& weight) {
  if (weight.numel() == 1) return where(x > 0, x, weight.reshape({}) * x);
  if (weight.dim() != 1 || x.dim() < 2 || x.size(1) != weight.numel())
    fail("prelu: slopes of shape {} do not suit dimension 1 of {}",
         to_string(detail::dims_of(weight)), to_string(detail::dims_of(x)));
  Shape by_channel(x.dim() - 1, 1);
  by_channel.front() = weight.numel();
  return where(x > 0, x, weight.reshape(by_channel) * x);
}

Tensor hardsigmoid(const Tensor& x) { return (hardtanh(x, -3, 3) + 3) / 6; }

Tensor hardshrink(const Tensor& x, double lambda) {
  return where((x >= -lambda) & (x <= lambda), 0, x);
}

Tensor softshrink(const Tensor& x, double lambda) {
  if (lambda < 0) fail("softshrink: lambda must not be negative, and is {}", lambda);
  return where((x >= -lambda) & (x <= lambda), 0, x - clamped(x, -lambda, lambda));
}

Tensor softplus(const Tensor& x, double beta, double limit) {
  const Tensor z = beta * x;
  // The inner `where` keeps an overflow out of the gradient.
  return where(z > limit, x, log1p(exp(where(z > limit, 0, z))) / beta);
}

Tensor gelu(const Tensor& x, bool approximate) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  return 0.5 * x *
         (1 + (approximate ? tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))
                           : erf(x * (1 / sqrt2))));
}

Tensor silu(const Tensor& x) { return x * sigmoid(x); }

Tensor softmin(const Tensor& x, int64_t dim) { return softmax(-x, dim); }

Tensor softmax2d(const Tensor& x) {
  if (x.dim() != 3 && x.dim() != 4)
    fail("softmax2d: needs three or four dimensions, not {}", to_string(detail::dims_of(x)));
  return softmax(x, -3);
}

Tensor activate(const Tensor& x, Activation activation) {
  switch (activation) {
    case Activation::ReLU:
      return relu(x);
    case Activation::ELU:
      return elu(x);
    case Activation::LeakyReLU:
      return leaky_relu(x);
    case Activation::Tanh:
      return tanh(x);
    case Activation::Sigmoid:
      return sigmoid(x);
    case Activation::GELU:
      return gelu(x);
    case Activation::SiLU:
      return silu(x);
  }
  fail("unknown activation {}", static_cast<int>(activation));
}

std::string to_string(Activation activation) {
  constexpr const char* kNames[] = {"relu", "elu", "leaky_relu", "tanh", "sigmoid", "gelu", "silu"};
  return kNames[static_cast<size_t>(activation)];
}

}  // namespace edgefuse
