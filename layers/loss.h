#pragma once

#include <functional>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

// With no target to take a mean over, as may happen in a batch, each loss is 0, and so are its
// gradients.

/// The mean over rows i of −log softmax(logits_i)[labels_i].
/// `logits` is [rows, classes], and `labels` is [rows] of integers in [0, classes).
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);
/// The same mean, in which each row counts as much as the `weight` of its label.
Tensor weighted_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& weight);

// These two take tensors of one shape, and give the mean over the targets that are not NaN.

/// Of −w y log σ(z) − (1 − y) log(1 − σ(z)), where w is 1 or `pos_weight` for that column.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets,
                                        const Tensor& pos_weight = {});
/// Of (value − target)².
Tensor mse_loss(const Tensor& values, const Tensor& targets);

namespace detail {

/// Throws, in the name of `function`, unless there is one integer label for each row of logits.
void check_logits_and_labels(const char* function, const Tensor& logits, const Tensor& labels);

/// The mean of term(targets) over the targets that are not NaN, or 0 if there are none.
Tensor mean_where_known(const char* function, const Tensor& values, const Tensor& targets,
                        const std::function<Tensor(const Tensor& known_targets)>& term);

}  // namespace detail
}  // namespace edgefuse
