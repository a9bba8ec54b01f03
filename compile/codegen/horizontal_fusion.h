#pragma once

#include <vector>

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Orders steps into launches, each a list of their numbers. A small one has a kind that is not 0,
/// and takes along all others of that kind that could run by then. A small graph then needs few
/// launches, as do many types of nodes, and an optimiser's kernels become one.
std::vector<std::vector<int>> fuse_horizontally(const std::vector<Step>& steps,
                                                const std::vector<int>& kinds);

/// The step that launches several together. Its note lists them after `how`.
Step merged_step(const std::vector<Step>& steps, const std::vector<int>& parts,
                 std::string_view how);

}  // namespace edgefuse::detail
