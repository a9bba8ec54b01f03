#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

struct CapturedGraph {
  std::function<void()> replay;
  std::vector<int> step_of_node;  ///< In the order in which the nodes were made.
};

/// Records what `launch` queues for each of the steps [first, last), so many times over, as one
/// CUDA graph: a straight line, which most programs get through sooner than parallel branches.
/// Nothing runs until it is replayed.
CapturedGraph capture(size_t first, size_t last, int64_t times,
                      const std::function<void(size_t)>& launch);

}  // namespace edgefuse::detail
