#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace edgefuse {

enum class Decay : uint8_t {
  Constant,
  Step,     ///< By `factor`, after each `every` epochs.
  Cosine,   ///< Along half a wave, to reach 0 after the most epochs that may run.
  Plateau,  ///< By `factor`, after each `every` epochs in a row with no lower loss.
};

/// In lower case.
std::string to_string(Decay decay);

/// How the learning rate falls from the one that the optimiser began with.
struct Schedule {
  Decay decay = Decay::Constant;
  /// Epochs over which it first rises evenly to that rate.
  int64_t warmup = 0;
  int64_t every = 50;
  double factor = 0.5;
};

namespace detail {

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

}  // namespace detail
}  // namespace edgefuse
