#pragma once

#include <optional>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// How a model does on each class. A figure with nothing to count is NaN.
struct ClassReport {
  struct Class {
    int64_t rows = 0;  ///< That have it.
    double precision = 0, recall = 0;
    double pr_auc = 0;  ///< As scikit-learn's average_precision_score, against the other classes.
  };

  std::vector<Class> classes;
  /// confusion[label][prediction] counts rows.
  std::vector<std::vector<int64_t>> confusion;
};

/// `logits` is [rows, classes], and `labels` [rows] of integers, of which negative ones do not
/// count. Of two classes, the second is predicted where its probability reaches any `threshold`.
ClassReport class_report(const Tensor& logits, const Tensor& labels,
                         std::optional<double> threshold = {});

/// For two classes: the threshold that gives the rarer one its best F1. Choose it on validation
/// rows. There is none unless both occur, and their scores differ.
std::optional<double> best_threshold(const Tensor& logits, const Tensor& labels);

}  // namespace edgefuse
