#pragma once

#include <edgefuse/compile/emit/emit.h>

namespace edgefuse::detail {

/// How a block's threads divide a frame. From the fastest: lanes, groups, sets that share a row's
/// edges, rows. Each count is a power of two. The tiles that remain are the grid's slow dimension,
/// so one slice of columns is finished for all rows, and stays in L2, before the next begins.
struct CudaSchedule {
  int64_t vector = 1;  ///< Adjacent channels in one load.
  int64_t steps = 1;   ///< Such loads for each lane.
  int64_t lanes = 1;
  int64_t groups = 1;
  int64_t share = 1;
  int64_t hub = 0;  ///< A row with more edges gets the whole block.
  int64_t channel_tiles = 1;
  int64_t group_tiles = 1;

  int64_t width() const { return lanes * groups; }
  int64_t rows_a_batch() const { return kBlockThreads / (width() * share); }
};

CudaSchedule choose_schedule(const loop::Body& body, const Target& target);

}  // namespace edgefuse::detail
