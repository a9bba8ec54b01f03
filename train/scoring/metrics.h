#pragma once

// `logits` is [rows, classes]. `labels` is [rows] of integers; or for a multi-label task, like the
// logits, of 0 and 1. Unknown labels, which are negative integers or NaN, do not count.

#include <edgefuse/core/tensor.h>

namespace edgefuse {

// These two give scalars, and can be compiled.

/// The share of rows whose largest logit is at their label; or of labels whose logit's sign is
/// right.
Tensor accuracy(const Tensor& logits, const Tensor& labels);
/// Over the targets that are not NaN.
Tensor mean_absolute_error(const Tensor& values, const Tensor& targets);

// These three are means over classes, each against the rest, and are computed on the host.

/// Over the classes that occur or are predicted.
double macro_f1(const Tensor& logits, const Tensor& labels);
/// Over the classes that occur, and not in every row. NaN if there is none.
double roc_auc(const Tensor& logits, const Tensor& labels);
/// The average precision, over the classes that occur. Of two classes it is the rarer one's, since
/// the other's is near 1 for any model.
double pr_auc(const Tensor& logits, const Tensor& labels);

// For link prediction, from the scores of linked and unlinked pairs, on the host. Positives of [P]
// with negatives of [P, n] are each ranked among their own n. A vector of negatives is shared by
// all positives, and so is a column beside a column, which is what link_scores() gives. The result
// is NaN if there are no positives or no negatives.

/// The share of positives that fewer than `k` negatives match or outscore. NaN if there are fewer
/// than `k` negatives, since any model would then score 1.
double hits_at(int64_t k, const Tensor& positives, const Tensor& negatives);
/// The mean of 1 / rank among the negatives. A tie counts half.
double mean_reciprocal_rank(const Tensor& positives, const Tensor& negatives);

namespace detail {
/// NaN for a class that does not occur.
std::vector<double> pr_auc_of_each_class(const Tensor& logits, const Tensor& labels);
}  // namespace detail

}  // namespace edgefuse
