#pragma once

#include <cstdint>
#include <limits>

#include <edgefuse/train/optim/schedule.h>

namespace edgefuse::detail {

/// Follows a Schedule from epoch to epoch.
class Scheduler {
 public:
  Scheduler(const Schedule& schedule, int64_t max_epochs);

  /// Whether it ever changes the rate.
  bool is_active() const { return schedule_.decay != Decay::Constant || schedule_.warmup > 0; }
  /// Of the first rate, for the next epoch.
  double share() const;
  /// Takes the validation loss, or else the training loss.
  void end_epoch(double loss);

 private:
  Schedule schedule_;
  int64_t max_epochs_;
  int64_t done_ = 0;
  int64_t waited_ = 0;
  double decayed_ = 1;
  double best_loss_ = std::numeric_limits<double>::infinity();
};

}  // namespace edgefuse::detail
