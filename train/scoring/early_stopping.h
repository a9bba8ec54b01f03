#pragma once

#include <cstdint>
#include <limits>

namespace edgefuse {

/// The stopping rule of the GAT paper, which watches validation loss and accuracy together.
class EarlyStopping {
 public:
  /// A patience of 0 never stops.
  explicit EarlyStopping(int64_t patience);

  /// Records an epoch. Returns whether both figures matched their best, so that its weights are
  /// the ones to keep.
  bool record(double loss, double accuracy);
  /// Whether neither figure has matched its best for `patience` epochs.
  bool should_stop() const { return patience_ > 0 && idle_epochs_ >= patience_; }
  /// At least so many more epochs will pass before that.
  int64_t epochs_left() const {
    return patience_ > 0 ? patience_ - idle_epochs_ : std::numeric_limits<int64_t>::max();
  }

 private:
  int64_t patience_;
  int64_t idle_epochs_ = 0;
  double best_loss_ = std::numeric_limits<double>::infinity();
  double best_accuracy_ = -std::numeric_limits<double>::infinity();
};

}  // namespace edgefuse
