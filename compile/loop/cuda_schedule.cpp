#include <algorithm>
#include <bit>
#include <numeric>

#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

int64_t CudaSchedule::sets_for(int64_t degree, int64_t most) const {
  return std::min(most, power_of_two_above(ceil_div(degree, edges_a_set)));
}

CudaSchedule schedule_of(const Body& body, const Knobs& knobs) {
  const Frame& frame = body.frame;
  const bool whole_groups = body.reduces_across_channels();
  const bool reads_bf16 = std::ranges::any_of(body.instructions, &Instruction::bf16);
  // Merging across edges or rows starts with shuffles, so a row's threads must share a warp.
  const int64_t most = body.sweep || body.parts > 0 ? kWarpThreads : kBlockThreads;
  const int64_t widest = std::clamp<int64_t>(knobs.slice / knobs.channels_a_lane, 1, most);

  CudaSchedule schedule;
  schedule.vector =
      std::gcd(frame.channels, std::min<int64_t>(knobs.channels_a_lane, reads_bf16 ? 8 : 4));
  schedule.lanes = std::min(whole_groups ? kWarpThreads : widest,
                            power_of_two_above(ceil_div(frame.channels, knobs.channels_a_lane)));
  schedule.steps = ceil_div(frame.channels, schedule.lanes * schedule.vector);
  if (!whole_groups)
    schedule.steps = std::min(schedule.steps, knobs.channels_a_lane / schedule.vector);
  schedule.groups =
      std::clamp<int64_t>(widest / schedule.lanes, 1, power_of_two_above(frame.groups));
  schedule.channel_tiles = ceil_div(frame.channels, schedule.lanes * schedule.channels_a_thread());
  schedule.group_tiles = ceil_div(frame.groups, schedule.groups);
  schedule.edges_a_set = std::max(knobs.edges_a_set, knobs.edges_at_once);
  return schedule;
}

}  // namespace edgefuse::detail::loop
