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
  double loss = 0;
  double accuracy = NAN;
  double mae = NAN;
  /// These are computed only once training has ended, except for a link task's AUC.
  double macro_f1 = NAN;
  double roc_auc = NAN;
  double hits = NAN;  ///< At FitOptions::hits_k.
  double mrr = NAN;
};

struct EpochStats {
  int64_t epoch = 0;  ///< From 1.
  double train_loss = 0;
  std::optional<Score> val;  ///< Unless there are no validation nodes.
  double lr = 0;
  double milliseconds = 0;
};

/// As a plot if the name ends in .svg, else as CSV.
void save_history(const std::vector<EpochStats>& history, const std::filesystem::path& path);

}  // namespace edgefuse
