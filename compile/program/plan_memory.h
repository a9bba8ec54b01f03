#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Where a program's temporary buffers lie in one arena, at some capacities. What early stages keep
/// for later ones comes first, stage by stage. Of the rest, those that are never alive together may
/// overlap.
struct MemoryPlan {
  Counts capacities;
  std::vector<int64_t> offsets;  ///< For each buffer.
  int64_t graph_bytes = 0;       ///< What Stage::Graph keeps.
  int64_t arena_bytes = 0;
};

MemoryPlan plan_memory(const Program& program, Counts capacities);

}  // namespace edgefuse::detail
