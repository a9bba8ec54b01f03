#pragma once

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// The mean over rows i of −log softmax(logits_i)[labels_i].
/// `logits` is [rows, classes], and `labels` is [rows] of integers in [0, classes).
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);

namespace detail {
/// Throws, in the name of `function`, unless there is one integer label for each row of logits.
void check_logits_and_labels(const char* function, const Tensor& logits, const Tensor& labels);
}  // namespace detail

}  // namespace edgefuse
