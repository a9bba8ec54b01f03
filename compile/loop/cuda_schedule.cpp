#include <algorithm>
#include <bit>
#include <numeric>

#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

// On a small graph a kernel takes as long as its longest walk, so walks are cut short. On a large
// one the GPU is full anyway, and each cut only adds a merge.
int64_t edges_a_set(const Body& body, const Target& target, const CudaSchedule& schedule) {
  const int64_t visits = body.sweep->edges * schedule.width() * schedule.tiles();
  if (visits <= 2 * target.resident_threads) return 4;
  return std::clamp<int64_t>(power_of_two_above(visits / (8 * target.resident_threads)), 8,
                             kSumChunk);
}

}  // namespace

int64_t CudaSchedule::sets_for(int64_t degree, int64_t most) const {
  return std::min(most, power_of_two_above(ceil_div(degree, edges_a_set)));
}

CudaSchedule choose_schedule(const Body& body, const Target& target) {
  const Frame& frame = body.frame;
  const bool whole_groups = body.reduces_across_channels();
  // Merging across edges or rows starts with shuffles, so a row's threads must share a warp.
  const int64_t widest = body.sweep || body.parts > 0 ? kWarpThreads : kBlockThreads;
  // Each lane repeats the work that a group's channels share, of which a sweep has much.
  const int64_t channels_a_lane = body.sweep ? 8 : 4;

  CudaSchedule schedule;
  schedule.vector = std::gcd(frame.channels, int64_t{4});
  schedule.lanes = std::min(whole_groups ? kWarpThreads : widest,
                            power_of_two_above(ceil_div(frame.channels, channels_a_lane)));
  schedule.steps = ceil_div(frame.channels, schedule.lanes * schedule.vector);
  if (!whole_groups) schedule.steps = std::min(schedule.steps, channels_a_lane / schedule.vector);
  schedule.groups = std::min(power_of_two_above(frame.groups), widest / schedule.lanes);
  schedule.channel_tiles =
      ceil_div(frame.channels, schedule.lanes * schedule.vector * schedule.steps);
  schedule.group_tiles = ceil_div(frame.groups, schedule.groups);
  if (body.sweep) schedule.edges_a_set = edges_a_set(body, target, schedule);
  return schedule;
}

}  // namespace edgefuse::detail::loop
