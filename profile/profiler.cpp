#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/profile/record/event_recorder.h>

namespace edgefuse {

Profiler::Profiler(Device device, ProfilerOptions options)
    : options_(std::move(options)), latest_{.device = device} {
  const auto& [skip_first, wait, warmup, active, repeat] = options_.schedule;
  for (const auto& [name, steps] : {std::pair{"skip_first", skip_first},
                                    {"wait", wait},
                                    {"warmup", warmup},
                                    {"active", active},
                                    {"repeat", repeat}}) {
    detail::at_least(0, steps, fmt::format("Profiler: the schedule's {}", name));
  }
  if (active == 0 && repeat > 1) fail("Profiler: a schedule that repeats needs active steps");
  begin_step();
}

Profiler::~Profiler() = default;

int64_t Profiler::place_in_cycle() const {
  const auto& [skip_first, wait, warmup, active, repeat] = options_.schedule;
  const int64_t since = step_ - skip_first;
  if (since < 0) return -1;
  if (active == 0) return since;
  const int64_t cycle = wait + warmup + active;
  return repeat > 0 && since / cycle >= repeat ? -1 : since % cycle;
}

void Profiler::begin_step() {
  const ProfilerSchedule& schedule = options_.schedule;
  const int64_t recorded = place_in_cycle() - schedule.wait;
  phase_ = Phase::Off;
  if (recorded < 0) {
    recorder_.reset();
    return;
  }
  if (!recorder_) recorder_ = std::make_unique<detail::EventRecorder>(latest_.device);
  if (recorded == schedule.warmup) recorder_->discard();
  phase_ = recorded < schedule.warmup ? Phase::WarmUp : Phase::Active;
  recorder_->begin_step(step_);
}

void Profiler::deliver() {
  const auto recorder = std::move(recorder_);
  if (std::exchange(phase_, Phase::Off) != Phase::Active) return;
  Profile profile = recorder->take();
  if (profile.events.empty()) return;
  latest_ = std::move(profile);
  if (options_.on_trace_ready) options_.on_trace_ready(latest_);
}

void Profiler::step() {
  if (stopped_) return;
  ++step_;
  if (place_in_cycle() <= 0) deliver();
  begin_step();
}

Profile Profiler::stop() {
  stopped_ = true;
  deliver();
  return latest_;
}

}  // namespace edgefuse
