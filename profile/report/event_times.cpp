#include <algorithm>
#include <limits>
#include <map>

#include <edgefuse/profile/report/event_times.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

using Interval = std::pair<double, double>;

double length_of_union(std::vector<Interval> intervals) {
  std::ranges::sort(intervals);
  double length = 0;
  double covered = -std::numeric_limits<double>::infinity();
  for (const auto& [start, end] : intervals) {
    length += std::max(0.0, end - std::max(start, covered));
    covered = std::max(covered, end);
  }
  return length;
}

}  // namespace

std::vector<detail::EventTimes> detail::times_of(const Profile& profile) {
  std::vector<EventTimes> times(profile.events.size());
  for (int64_t i = std::ssize(times) - 1; i >= 0; --i) {
    const ProfileEvent& event = profile.events[i];
    if (event.kind == EventKind::Gpu) {
      times[event.parent].self_gpu += event.duration_us;
      continue;
    }
    times[i].total_cpu = event.duration_us;
    times[i].self_cpu += event.duration_us;
    times[i].total_gpu += times[i].self_gpu;
    if (event.parent < 0) continue;
    times[event.parent].self_cpu -= event.duration_us;
    times[event.parent].total_gpu += times[i].total_gpu;
  }
  return times;
}

std::vector<StepTime> Profile::steps() const {
  const EventKind kernel = device.is_cuda() ? EventKind::Gpu : EventKind::Op;
  std::map<int64_t, std::vector<Interval>> busy;
  for (const ProfileEvent& event : events) {
    if (event.kind == kernel)
      busy[event.step].emplace_back(event.start_us, event.start_us + event.duration_us);
  }
  std::vector<StepTime> times;
  for (const ProfileEvent& event : events) {
    if (event.kind == EventKind::Step)
      times.push_back({event.duration_us / 1e3, length_of_union(busy[event.step]) / 1e3});
  }
  return times;
}

StepTime Profile::median_step() const {
  std::vector<double> wall;
  std::vector<double> kernel;
  for (const StepTime& step : steps()) {
    wall.push_back(step.wall_ms);
    kernel.push_back(step.kernel_ms);
  }
  return {median(wall), median(kernel)};
}

}  // namespace edgefuse
