#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace edgefuse {

/// How well a model does on some nodes, graphs or pairs. NaN stands for a figure that does not
/// apply.
struct Score {
  double loss = 0;        ///< As fit() trains on it, class weights included.
  double accuracy = NAN;  ///< From 0 to 1, for classification and multi-label tasks.
  double mae = NAN;       ///< The mean absolute error of regression, in the labels' units.
  /// These are computed once training has ended; and in each epoch, for a link task's AUC or if
  /// FitOptions::select is one of them.
  double macro_f1 = NAN;
  double roc_auc = NAN;
  double hits = NAN;  ///< At FitOptions::hits_k.
  double mrr = NAN;   ///< The mean reciprocal rank. It and `hits` are for link tasks.
  /// These are computed only once training has ended.
  double pr_auc = NAN;
  /// For links between two sides, such as users and items: at FitOptions::top_k, over the sources.
  double recall = NAN, ndcg = NAN;
};

/// One line of the history of a fit().
struct EpochStats {
  int64_t epoch = 0;         ///< From 1.
  double train_loss = 0;     ///< In training mode, before each update.
  std::optional<Score> val;  ///< Unless there are no validation nodes.
  double lr = 0;             ///< The learning rate that it trained with.
  double milliseconds = 0;   ///< With validation, and any compiling.
};

/// As a plot if the name ends in .svg, else as CSV. The plot marks any `kept_epoch`.
void save_history(const std::vector<EpochStats>& history, const std::filesystem::path& path,
                  int64_t kept_epoch = 0);

}  // namespace edgefuse
