#pragma once

#include <optional>

#include <edgefuse/core/ops.h>

namespace edgefuse {

/// x, held within the bounds that are given. At a bound that is a number, x gets no gradient; with
/// one that is a tensor, it shares it.
Tensor clamp(const Tensor& x, const std::optional<Operand>& min,
             const std::optional<Operand>& max = {});
/// `value`, in the dtype of x, where the mask is true.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);

Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);

/// int64, with a last dimension of `num_classes`. With -1 it reads the largest label, and cannot be
/// compiled.
Tensor one_hot(const Tensor& labels, int64_t num_classes = -1);

}  // namespace edgefuse
