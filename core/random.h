#pragma once

#include <cstdint>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

/// Restarts this thread's generator, which begins at seed 0. A draw depends only on the seed, the
/// number of random ops since, and the element's position: never on device, mode or threads.
void manual_seed(uint64_t seed);

/// Uniform in [0, 1).
Tensor rand(const Shape& shape, TensorOptions options = {});
/// The same, of the type of `tensor`. It lets a compiled function's rows vary.
Tensor rand_like(const Tensor& tensor);
/// Standard normal.
Tensor randn(const Shape& shape, TensorOptions options = {});
/// The same, of the type of `tensor`. It lets a compiled function's rows vary.
Tensor randn_like(const Tensor& tensor);
/// Uniform in [-bound, bound).
Tensor uniform(const Shape& shape, double bound, TensorOptions options = {});
/// Uniform within sqrt(6 / (a + b)), where a and b are the last two sizes.
Tensor glorot(const Shape& shape, TensorOptions options = {});

/// Uniform int64 in [low, high), which may span up to 2^53 numbers.
Tensor randint(int64_t low, int64_t high, const Shape& shape, Device device = {});
/// The same, of the shape, dtype and device of `tensor`. `high` may be num_rows(x).
Tensor randint_like(const Tensor& tensor, int64_t low, const Operand& high);

/// The numbers from 0 to count - 1 in random order, as int64.
Tensor randperm(const Size& count, Device device = {});

/// While training, zeroes each element with probability `p` and scales the rest by 1 / (1 - p).
Tensor dropout(const Tensor& x, double p, bool training = true);

}  // namespace edgefuse
