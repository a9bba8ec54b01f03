#include <algorithm>
#include <utility>

#include <edgefuse/profile/record/event_recorder.h>
#include <edgefuse/profile/record/gpu_events.h>

namespace edgefuse::detail {

EventRecorder::EventRecorder(Device device)
    : profile_{.device = device}, gpu_(device.is_cuda() ? watch_gpu() : nullptr) {}

void EventRecorder::begin_step(int64_t number) {
  end_step();
  open_.push_back(std::ssize(profile_.events));
  profile_.events.push_back(
      {.kind = EventKind::Step, .name = "step", .step = number, .start_us = now_us()});
  credit_gpu_work();
}

void EventRecorder::end_step() {
  const double now = now_us();
  for (const int64_t event : std::exchange(open_, {}))
    profile_.events[event].duration_us = now - profile_.events[event].start_us;
  credit_gpu_work();
}

void EventRecorder::begin(SpanLabel label) {
  if (open_.empty()) return;
  const int64_t parent = open_.back();
  open_.push_back(std::ssize(profile_.events));
  if (label.graph) replays_[open_.back()] = label.graph;
  ProfileEvent& event = profile_.events.emplace_back(event_of(std::move(label)));
  event.step = profile_.events[parent].step;
  event.parent = parent;
  credit_gpu_work();
  event.start_us = now_us();
}

void EventRecorder::end() {
  if (open_.size() <= 1) return;  // Its step has ended it.
  ProfileEvent& event = profile_.events[open_.back()];
  event.duration_us = now_us() - event.start_us;
  open_.pop_back();
  credit_gpu_work();
}

void EventRecorder::allocated(Device device, int64_t bytes, int64_t live_bytes) {
  if (device != profile_.device || open_.empty()) return;
  if (bytes > 0) profile_.events[open_.back()].allocated_bytes += bytes;
  profile_.memory.push_back({now_us(), bytes, live_bytes});
}

void EventRecorder::credit_gpu_work() {
  if (gpu_) gpu_->credit(open_.empty() ? -1 : discarded_ + open_.back());
}

// CUPTI keeps its records until take(): after a flush, the next launch would stall for a
// millisecond.
void EventRecorder::discard() {
  end_step();
  discarded_ += std::ssize(profile_.events);
  profile_ = {.device = profile_.device};
  replays_.clear();
  origin_ns_ = steady_nanoseconds();
}

Profile EventRecorder::take() {
  end_step();
  std::vector<GpuRecord> records = gpu_ ? gpu_->take() : std::vector<GpuRecord>();
  for (GpuRecord& record : records) record.event -= discarded_;
  std::erase_if(records, [](const GpuRecord& record) { return record.event < 0; });
  Profile profile = std::move(profile_);
  const int64_t last = std::ssize(profile.events) - 1;
  if (last >= 0 && profile.events.back().kind == EventKind::Step &&
      std::ranges::count(records, last, &GpuRecord::event) == 0) {
    profile.events.pop_back();
  }
  add_gpu_events(profile, records, replays_, origin_ns_);
  return profile;
}

}  // namespace edgefuse::detail
