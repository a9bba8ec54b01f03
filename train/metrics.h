#pragma once

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// The share of rows whose largest logit is at their label, as a float64 scalar.
/// `logits` is [rows, classes], and `labels` is [rows] of integers.
Tensor accuracy(const Tensor& logits, const Tensor& labels);

}  // namespace edgefuse
