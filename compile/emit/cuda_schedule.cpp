#include <algorithm>
#include <bit>
#include <numeric>

#include <edgefuse/compile/emit/cuda_schedule.h>
#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kWarp = 32;

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

// Threads split a row's edges if rows have many, or if the GPU would otherwise stand half empty.
void share_edges(const loop::Body& body, const Target& target, CudaSchedule& schedule) {
  const int64_t mean_degree = ceil_div(body.sweep->edges, body.frame.rows);
  const int64_t threads =
      body.frame.rows * schedule.width() * schedule.channel_tiles * schedule.group_tiles;
  while (schedule.share * schedule.width() < kWarp && schedule.share < mean_degree &&
         (4 * schedule.share <= mean_degree ||
          2 * schedule.share * threads <= target.resident_threads)) {
    schedule.share *= 2;
  }
  schedule.hub = power_of_two_above(std::max({kWarp, 8 * schedule.share, 4 * mean_degree}));
}

}  // namespace

CudaSchedule choose_schedule(const loop::Body& body, const Target& target) {
  const loop::Frame& frame = body.frame;
  const bool whole_groups = reduces_across_channels(body);
  // Merging across edges or rows starts with shuffles, so a row's threads must share a warp.
  const int64_t widest = body.sweep || body.parts > 0 ? kWarp : kBlockThreads;
  // Each lane repeats the work that a group's channels share, of which a sweep has much.
  const int64_t channels_a_lane = body.sweep ? 8 : 4;

  CudaSchedule schedule;
  schedule.vector = std::gcd(frame.channels, int64_t{4});
  schedule.lanes = std::min(whole_groups ? kWarp : widest,
                            power_of_two_above(ceil_div(frame.channels, channels_a_lane)));
  schedule.steps = ceil_div(frame.channels, schedule.lanes * schedule.vector);
  if (!whole_groups) schedule.steps = std::min(schedule.steps, channels_a_lane / schedule.vector);
  schedule.groups = std::min(power_of_two_above(frame.groups), widest / schedule.lanes);
  schedule.channel_tiles =
      ceil_div(frame.channels, schedule.lanes * schedule.vector * schedule.steps);
  schedule.group_tiles = ceil_div(frame.groups, schedule.groups);
  if (body.sweep) share_edges(body, target, schedule);
  return schedule;
}

}  // namespace edgefuse::detail
