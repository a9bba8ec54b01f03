#pragma once

#include <utility>
#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/history.h>

namespace edgefuse::detail {

/// For regression: the mean and the deviation of each column of the training labels, as [1,
/// outputs]. A deviation of 0 becomes 1.
std::pair<Tensor, Tensor> target_moments(const Dataset& data);

/// What a task trains for. Both of its figures can be compiled.
class Objective {
 public:
  /// With no weights, and no scale for regression.
  explicit Objective(Task task) : task_(task) {}
  /// Regression counts each column's error in deviations of its training labels.
  Objective(const Dataset& data, const std::vector<double>& class_weights);

  Tensor loss(const Tensor& outputs, const Tensor& labels) const;
  /// Accuracy; or for regression, the mean absolute error.
  Tensor figure(const Tensor& outputs, const Tensor& labels) const;

  /// How much these labels count in the loss, as a float64 scalar.
  Tensor mass(const Tensor& labels) const;

  // Scores of many batches: add up their totals, and divide once.
  static constexpr int64_t kTotals = 4;
  Tensor totals_of(const Tensor& outputs, const Tensor& labels) const;
  /// With no figure.
  static Tensor totals(const Tensor& loss, const Tensor& mass);
  Score score_from(const Tensor& totals) const;
  /// A link task's figure is the AUC.
  Score score_of(double loss, double figure) const;
  /// As Epochs::run() gives them.
  std::vector<double> figures_of(const Score& trained, const Score& validated) const;

  /// Every figure, of some nodes. `outputs` are for all, and may lie on another device.
  Score evaluate(const Tensor& outputs, const Dataset& data, const Tensor& nodes,
                 int64_t hits_k) const;

 private:
  Task task_;
  Tensor weights_;  ///< For each output; or undefined.
};

}  // namespace edgefuse::detail
