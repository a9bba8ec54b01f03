#include <algorithm>
#include <utility>

#include <edgefuse/core/environment.h>
#include <edgefuse/profile/record/gpu_events.h>

namespace edgefuse::detail {
namespace {

// Nodes are numbered in the order in which they were made. CUPTI does not promise that, so the
// names of our own kernels must bear it out.
bool matches(const GraphLabels& graph, const std::vector<GpuRecord>& by_node) {
  return std::ranges::equal(graph.step_of_node, by_node, [&](int step, const GpuRecord& record) {
    return !graph.steps[step].fused || graph.steps[step].name == record.name;
  });
}

int64_t add_child(Profile& profile, ProfileEvent event, int64_t parent) {
  event.parent = parent;
  event.step = profile.events[parent].step;
  if (event.module.empty()) event.module = profile.events[parent].module;
  profile.events.push_back(std::move(event));
  return std::ssize(profile.events) - 1;
}

// Hands each record from the replay to the op that it stands for.
void add_replayed_ops(Profile& profile, int64_t replay, const GraphLabels& graph,
                      std::vector<GpuRecord>& by_node) {
  const int64_t first = std::ssize(profile.events);
  for (const SpanLabel& step : graph.steps) {
    ProfileEvent op = event_of(step);
    op.start_us = profile.events[replay].start_us;
    op.replayed = true;
    add_child(profile, std::move(op), replay);
  }
  for (size_t node = 0; node < by_node.size(); ++node)
    by_node[node].event = first + graph.step_of_node[node];
}

}  // namespace

ProfileEvent event_of(SpanLabel label) {
  return {.kind = label.kind,
          .name = std::move(label.name),
          .module = std::move(label.module),
          .shapes = std::move(label.shapes),
          .bytes = label.bytes};
}

void add_gpu_events(Profile& profile, const std::vector<GpuRecord>& records,
                    const std::map<int64_t, std::shared_ptr<const GraphLabels>>& replays,
                    int64_t origin_ns) {
  std::map<int64_t, std::vector<GpuRecord>> by_event;
  for (const GpuRecord& record : records) by_event[record.event].push_back(record);
  bool all_matched = true;
  for (auto& [event, launched] : by_event) {
    if (const auto replay = replays.find(event); replay != replays.end()) {
      std::ranges::stable_sort(launched, {}, &GpuRecord::node);
      if (matches(*replay->second, launched)) {
        add_replayed_ops(profile, event, *replay->second, launched);
      } else {
        all_matched = false;
      }
    }
    for (const GpuRecord& record : launched) {
      add_child(profile,
                {.kind = EventKind::Gpu,
                 .name = record.name,
                 .start_us = static_cast<double>(record.start_ns - origin_ns) / 1e3,
                 .duration_us = static_cast<double>(record.end_ns - record.start_ns) / 1e3,
                 .stream = record.stream},
                record.event);
    }
  }
  if (!all_matched) {
    warn(
        "the kernels of a CUDA graph could not be matched to its ops, so their time is given to "
        "\"replay\". In fused mode each has its own");
  }
}

}  // namespace edgefuse::detail
