#pragma once

#include <array>
#include <utility>
#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/job/team.h>
#include <edgefuse/train/report/history.h>

namespace edgefuse::detail {

/// For regression: the mean and the deviation of each column of the training labels, as [1,
/// outputs]. A deviation of 0 becomes 1.
std::pair<Tensor, Tensor> target_moments(const Dataset& data);

/// The field that holds the one figure, beside the loss, that every epoch's validation gives: for
/// code that has a score but not its task.
double Score::* leading_figure(const Score& score);

/// The figures that an epoch may have beside that one, under their names in a history.
inline constexpr std::array<std::pair<const char*, double Score::*>, 4> kHostFigures{
    {{"val_macro_f1", &Score::macro_f1},
     {"val_roc_auc", &Score::roc_auc},
     {"val_hits", &Score::hits},
     {"val_mrr", &Score::mrr}}};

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

  /// A link task's figure is the AUC.
  Score score_of(double loss, double figure) const;

  /// Every figure, of some nodes. `outputs` are for all, and may lie on another device.
  Score evaluate(const Tensor& outputs, const Dataset& data, const Tensor& nodes,
                 int64_t hits_k) const;
  /// Fills in the figures that only the host computes: macro-F1 and AUC, or AUC, Hits and MRR.
  void add_host_figures(Score& score, const Tensor& outputs, const Tensor& labels,
                        int64_t hits_k) const;
  /// FitResult::baseline.
  Score baseline(const Dataset& data, int64_t hits_k) const;

 private:
  Score score_rows(const Tensor& outputs, const Tensor& labels, int64_t hits_k) const;

  Task task_;
  Tensor weights_;  ///< For each output; or undefined.
};

/// The score of many batches: it adds up totals on the device, and divides once. Adding can be
/// compiled.
class Tally {
 public:
  Tally(const Objective& objective, Device device);

  void add(const Tensor& outputs, const Tensor& labels);
  /// With no figure.
  void add_loss(const Tensor& loss, const Tensor& mass);
  /// Of all that the team has added since the last call.
  Score take(const Team& team = Team(nullptr));

 private:
  const Objective& objective_;
  Tensor totals_;  ///< The loss times its mass, that mass, and the same two for the figure.
};

}  // namespace edgefuse::detail
