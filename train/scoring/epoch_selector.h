#pragma once

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/scoring/early_stopping.h>

namespace edgefuse::detail {

/// The rule that fit() follows when FitOptions::select is unset.
Select default_select(const Dataset& data, const FitOptions& options);

/// Whether the figure is one that only the host computes, from the validation outputs.
bool needs_outputs(Select select);

/// Follows a Select from epoch to epoch.
class EpochSelector {
 public:
  /// Throws if the task has no such figure.
  EpochSelector(Select select, Task task, int64_t patience);

  /// Records an epoch's validation, and returns whether its weights are the ones to keep.
  bool record(const Score& val);
  bool should_stop() const { return stopping_.should_stop(); }
  int64_t epochs_left() const { return stopping_.epochs_left(); }

 private:
  Select select_;
  EarlyStopping stopping_;
};

}  // namespace edgefuse::detail
