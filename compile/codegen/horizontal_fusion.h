#pragma once

#include <vector>

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Orders steps into launches, each a list of their numbers. One that is `small` takes along all
/// other small ones of its kind that could run by then. A small graph then needs few launches, and
/// an optimiser's kernels become one.
std::vector<std::vector<int>> fuse_horizontally(const std::vector<Step>& steps,
                                                const std::vector<bool>& small);

/// The step that launches several together.
Step merged_step(const std::vector<Step>& steps, const std::vector<int>& parts);

}  // namespace edgefuse::detail
