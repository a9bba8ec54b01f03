#pragma once

#include <set>

#include <edgefuse/compile/fuse/iteration_spaces.h>
#include <edgefuse/compile/loop/tile.h>

namespace edgefuse::detail {

/// One launch: a fused kernel and the materialised values that it computes, or one library call.
struct Group {
  std::vector<Value> members;
  std::optional<Lowered> kernel;
  std::optional<loop::Tile> tile;  ///< In the place of a kernel: see chain_into_tiles().
  std::set<int> after;             ///< The groups whose results it reads.
  std::set<Value> counters;        ///< See counters_of().
  std::string why_apart;           ///< Why it did not join the latest of those, if there is one.
};

/// Gathers materialised values into kernels by traversal. A materialised value joins the latest
/// kernel that it reads from, or one that reads what it reads, if the two lower together as well as
/// they do apart. So a reduction that is gathered back through the same endpoint stays in its
/// kernel, and one gathered through the other endpoint ends it.
std::vector<Group> group_into_kernels(const Dataflow& flow, const std::vector<bool>& materialised,
                                      const Target& target, int opt_level);

/// As near to the order of tracing as their dependencies allow, which keeps few results alive.
std::vector<int> order_of(const std::vector<Group>& groups);

/// Whether `later` must run after `earlier`, directly or through other groups.
bool runs_after(const std::vector<Group>& groups, int later, int earlier);

}  // namespace edgefuse::detail
