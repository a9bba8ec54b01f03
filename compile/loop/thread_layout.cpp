#include <algorithm>
#include <bit>
#include <numeric>

#include <edgefuse/compile/loop/thread_layout.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

int64_t ThreadLayout::sets_for(int64_t degree, int64_t most) const {
  return std::min(most, power_of_two_above(ceil_div(degree, edges_a_set)));
}

ThreadLayout thread_layout_of(const Body& body, const Schedule& schedule) {
  const IterationSpace& space = body.space;
  const bool whole_groups = body.reduces_across_channels();
  const bool reads_halves = std::ranges::any_of(body.instructions, &Instruction::loads_halves);
  // Merging across edges or rows starts with shuffles, so a row's threads must share a warp.
  const int64_t most = body.sweep || body.parts > 0 ? kWarpThreads : kBlockThreads;
  const int64_t widest = std::clamp<int64_t>(schedule.slice / schedule.channels_a_lane, 1, most);

  ThreadLayout layout;
  layout.vector =
      std::gcd(space.channels, std::min<int64_t>(schedule.channels_a_lane, reads_halves ? 8 : 4));
  layout.lanes = std::min(whole_groups ? kWarpThreads : widest,
                          power_of_two_above(ceil_div(space.channels, schedule.channels_a_lane)));
  // Groups that gather the same features do so together, in one warp.
  if (!whole_groups && body.groups_share_gathers())
    layout.lanes =
        std::min(layout.lanes, std::max<int64_t>(widest / power_of_two_above(space.groups), 4));
  layout.steps = ceil_div(space.channels, layout.lanes * layout.vector);
  if (!whole_groups)
    layout.steps = std::min(layout.steps, schedule.channels_a_lane / layout.vector);
  layout.groups = std::clamp<int64_t>(widest / layout.lanes, 1, power_of_two_above(space.groups));
  layout.channel_tiles = ceil_div(space.channels, layout.lanes * layout.channels_a_thread());
  layout.group_tiles = ceil_div(space.groups, layout.groups);
  layout.edges_a_set = std::max(schedule.edges_a_set, schedule.edges_at_once);
  return layout;
}

}  // namespace edgefuse::detail::loop
