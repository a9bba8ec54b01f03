#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/checks.h>

namespace edgefuse {

Tensor ReLU::forward(const Tensor& x) { return relu(x); }

Tensor LeakyReLU::forward(const Tensor& x) { return leaky_relu(x, negative_slope_); }

Tensor ELU::forward(const Tensor& x) { return elu(x, alpha_); }

Dropout::Dropout(double p) : p_(detail::probability(p, "Dropout: p")) {}

Tensor Dropout::forward(const Tensor& x) { return dropout(x, p_, training()); }

}  // namespace edgefuse
