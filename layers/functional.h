#pragma once

#include <string>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

// Activations, with PyTorch's meaning and defaults. relu, leaky_relu, elu, tanh, sigmoid, softmax
// and log_softmax are in core/ops.h.

/// x, held within [min_val, max_val].
Tensor hardtanh(const Tensor& x, double min_val = -1, double max_val = 1);
/// x, held within [0, 6].
Tensor relu6(const Tensor& x);
/// `value` where x is at most `limit`.
Tensor threshold(const Tensor& x, double limit, double value);
/// A leaky ReLU whose slope is drawn from [lower, upper) for each element in training, and is their
/// mean otherwise.
Tensor rrelu(const Tensor& x, double lower = 1.0 / 8, double upper = 1.0 / 3,
             bool training = false);
/// A leaky ReLU whose slope is `weight`: one, or one for each position of dimension 1.
Tensor prelu(const Tensor& x, const Tensor& weight);
/// x / 6 + 1 / 2, held within [0, 1].
Tensor hardsigmoid(const Tensor& x);
/// 0 within ±lambda.
Tensor hardshrink(const Tensor& x, double lambda = 0.5);
/// x, moved by up to lambda towards 0.
Tensor softshrink(const Tensor& x, double lambda = 0.5);
/// log(1 + exp(beta · x)) / beta; or x, where beta · x is above `limit`.
Tensor softplus(const Tensor& x, double beta = 1, double limit = 20);
/// x Φ(x); or with `approximate`, its form in tanh.
Tensor gelu(const Tensor& x, bool approximate = false);
/// x σ(x).
Tensor silu(const Tensor& x);
/// softmax(−x).
Tensor softmin(const Tensor& x, int64_t dim);
/// Softmax over the channels of [batch, channels, height, width], with or without the batch.
Tensor softmax2d(const Tensor& x);

/// For a layer that takes its activation as an option.
enum class Activation : uint8_t { ReLU, ELU, LeakyReLU, Tanh, Sigmoid, GELU, SiLU };

/// With that function's default settings.
Tensor activate(const Tensor& x, Activation activation);
/// In lower case, as the command line spells them.
std::string to_string(Activation activation);

}  // namespace edgefuse
