#pragma once

#include <functional>
#include <optional>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

// With no target to take a mean over, as may happen in a batch, each loss is 0, and so are its
// gradients.

struct CrossEntropyOptions {
  /// [classes]: each row counts as much as the weight of its label.
  Tensor weight;
  /// Rows with this label are left out. If unset, every label must be a class.
  std::optional<int64_t> ignore_index;
  /// The share of each target that is spread over all classes.
  double label_smoothing = 0;
};

/// The mean over rows i of −log softmax(logits_i)[labels_i].
/// `logits` is [rows, classes], and `labels` is [rows] of integers in [0, classes), or
/// [rows, classes] of probabilities.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels);
Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options);
/// The same, of logits that are log-probabilities already.
Tensor nll_loss(const Tensor& log_probabilities, const Tensor& labels,
                const CrossEntropyOptions& options = {});
/// The same mean, in which each row counts as much as the `weight` of its label.
Tensor weighted_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& weight);

// These take tensors of one shape, and give the mean over the targets that are not NaN.

/// Of −w y log σ(z) − (1 − y) log(1 − σ(z)), where w is 1 or `pos_weight` for that column.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets,
                                        const Tensor& pos_weight = {});
/// Of (value − target)².
Tensor mse_loss(const Tensor& values, const Tensor& targets);
/// Of |value − target|.
Tensor l1_loss(const Tensor& values, const Tensor& targets);
/// Of d² / 2 where the distance d is below δ, and else of δ (d − δ / 2).
Tensor huber_loss(const Tensor& values, const Tensor& targets, double delta = 1);

struct KLDivOptions {
  /// Divides by the rows, as the divergence is defined, and not by all elements.
  bool batchmean = false;
  /// The targets are logarithms too.
  bool log_target = false;
};
/// Of y (log y − log_probability), which is 0 where y is.
Tensor kl_div(const Tensor& log_probabilities, const Tensor& targets,
              const KLDivOptions& options = {});

namespace detail {

/// Throws, in the name of `function`, unless there is one integer label for each row of logits.
void check_logits_and_labels(const char* function, const Tensor& logits, const Tensor& labels);

/// The mean of term(targets) over the targets that are not NaN, or 0 if there are none.
Tensor mean_where_known(const char* function, const Tensor& values, const Tensor& targets,
                        const std::function<Tensor(const Tensor& known_targets)>& term);

}  // namespace detail
}  // namespace edgefuse
