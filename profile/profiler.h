#pragma once

#include <functional>
#include <memory>

#include <edgefuse/profile/profile.h>

namespace edgefuse {

namespace detail {
class Observer;
class EventRecorder;
}  // namespace detail

/// After `skip_first` steps come cycles, each of `wait`, `warmup` and `active` steps.
struct ProfilerSchedule {
  int64_t skip_first = 0;
  int64_t wait = 0;    ///< Steps with the profiler off.
  int64_t warmup = 0;  ///< Steps that are recorded and thrown away, since the first are slow.
  int64_t active = 0;  ///< Steps that are kept. With 0, all are, until stop().
  int64_t repeat = 0;  ///< The number of cycles. With 0, there is no limit.
};

/// By default, every step is recorded until stop().
struct ProfilerOptions {
  ProfilerSchedule schedule;
  /// Called at the end of each cycle, and by stop() in the middle of one.
  std::function<void(const Profile&)> on_trace_ready;
};

/// Records the ops of the thread that makes it, and on a GPU the kernels that they launch.
class Profiler {
 public:
  /// Throws if `device` is a GPU and CUPTI cannot be used.
  explicit Profiler(Device device, ProfilerOptions options = {});
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Ends one step and begins the next. It waits for the device only where recording starts or
  /// ends.
  void step();
  /// Ends the recording, and returns the latest cycle, which is empty if no step was active.
  Profile stop();

 private:
  enum class Phase : uint8_t { Off, WarmUp, Active };

  /// How far the current step is into its cycle, or -1 if it is in none.
  int64_t place_in_cycle() const;
  void begin_step();
  void deliver();

  ProfilerOptions options_;
  int64_t step_ = 0;
  Phase phase_ = Phase::Off;
  bool stopped_ = false;
  std::unique_ptr<detail::EventRecorder> recorder_;
  Profile latest_;
};

/// While it lives, this thread's scopes, modules and ops are NVTX ranges, which Nsight shows.
/// It takes the place of a Profiler, since Nsight needs CUPTI for itself.
class NvtxRanges {
 public:
  /// Throws if edgefuse was built without NVTX.
  NvtxRanges();

 private:
  std::shared_ptr<detail::Observer> observer_;
};

}  // namespace edgefuse
