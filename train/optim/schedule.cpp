#include <cmath>
#include <numbers>

#include <edgefuse/core/fail.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/train/optim/schedule.h>
#include <edgefuse/train/optim/scheduler.h>

namespace edgefuse {

std::string to_string(Decay decay) {
  constexpr const char* kNames[] = {"constant", "step", "cosine", "plateau"};
  return kNames[static_cast<size_t>(decay)];
}

namespace detail {

Scheduler::Scheduler(const Schedule& schedule, int64_t max_epochs)
    : schedule_(schedule), max_epochs_(max_epochs) {
  at_least(0, schedule.warmup, "a schedule's warm-up");
  at_least(1, schedule.every, "a schedule's period");
  if (!(schedule.factor > 0 && schedule.factor <= 1))
    fail("a schedule's factor must be in (0, 1], not {}", schedule.factor);
}

double Scheduler::share() const {
  const auto ratio = [](int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  if (done_ < schedule_.warmup) return ratio(done_ + 1, schedule_.warmup);
  if (schedule_.decay != Decay::Cosine) return decayed_;
  return (1 + std::cos(std::numbers::pi *
                       ratio(done_ - schedule_.warmup, max_epochs_ - schedule_.warmup))) /
         2;
}

void Scheduler::end_epoch(double loss) {
  if (++done_ <= schedule_.warmup || schedule_.decay == Decay::Constant) return;
  const bool improved = schedule_.decay == Decay::Plateau && loss < best_loss_;
  if (improved) best_loss_ = loss;
  waited_ = improved ? 0 : waited_ + 1;
  if (waited_ < schedule_.every) return;
  decayed_ *= schedule_.factor;
  waited_ = 0;
}

}  // namespace detail
}  // namespace edgefuse
