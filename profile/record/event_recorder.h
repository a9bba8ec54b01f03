#pragma once

#include <map>

#include <edgefuse/core/tracing/span.h>
#include <edgefuse/profile/profile.h>
#include <edgefuse/profile/record/gpu_activity.h>

namespace edgefuse::detail {

/// Turns this thread's spans into events.
class EventRecorder final : public Observer {
 public:
  explicit EventRecorder(Device device);

  /// Ends the last step, and with it any span that is still open, so that events always nest.
  void begin_step(int64_t number);
  void discard();
  /// Waits for the device, and ends the recording. An empty last step is left out.
  Profile take();

  void begin(SpanLabel label) override;
  void end() override;
  void allocated(Device device, int64_t bytes, int64_t live_bytes) override;

 private:
  double now_us() const { return static_cast<double>(steady_nanoseconds() - origin_ns_) / 1e3; }
  void end_step();
  void credit_gpu_work();

  Profile profile_;
  std::unique_ptr<GpuActivity> gpu_;
  int64_t origin_ns_ = steady_nanoseconds();
  int64_t discarded_ = 0;
  std::vector<int64_t> open_;  ///< The step, and then the events inside it.
  std::map<int64_t, std::shared_ptr<const GraphLabels>> replays_;
};

}  // namespace edgefuse::detail
