#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// How a block's threads divide an iteration space. From the fastest: lanes, groups, then sets of
/// that width, one or more for each row. Each count is a power of two. The tiles that remain are
/// the grid's slow dimension, so one slice of columns is finished for all rows, and stays in L2,
/// before the next.
struct ThreadLayout {
  int64_t vector = 1;  ///< Adjacent channels in one load.
  int64_t steps = 1;   ///< Such loads for each lane.
  int64_t lanes = 1;
  int64_t groups = 1;
  int64_t channel_tiles = 1;
  int64_t group_tiles = 1;
  int64_t edges_a_set = 0;

  int64_t channels_a_thread() const { return vector * steps; }
  int64_t width() const { return lanes * groups; }
  int64_t sets_a_block() const { return kBlockThreads / width(); }
  int64_t tiles() const { return channel_tiles * group_tiles; }
  /// How many sets share a row of this degree, if at most `most` may.
  int64_t sets_for(int64_t degree, int64_t most) const;
};

ThreadLayout thread_layout_of(const Body& body, const Schedule& schedule);

/// The least one that is at least `count`.
int64_t power_of_two_above(int64_t count);

}  // namespace edgefuse::detail::loop
