#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// The most channels that can be reduced within a group: 32 for each lane of a warp.
inline constexpr int64_t kMostReducedChannels = 1024;

/// Lowers the materialised values `members` to one kernel over `space`, with a store for
/// each.
///
/// Any one materialised value lowers in an iteration space that has a place for each of its
/// elements. Several do only if each needs the others just where the kernel computes them anyway;
/// otherwise there is no result. So how materialised values are grouped decides speed, and never
/// correctness.
std::optional<Body> lower(const Dataflow& flow, const std::vector<bool>& materialised,
                          const std::vector<Value>& members, const IterationSpace& space,
                          const Target& target);

/// With the bound of each size that varies.
Shape bounded(const Dims& dims);
/// The node whose elements a kernel goes over to compute `member`.
const Node& covered_by(const Dataflow& flow, Value member);

/// The first of the members that reduces over edges, or null.
const Node* first_segment(const Dataflow& flow, const std::vector<Value>& members);
/// Whether a member has a row for each edge of that reduction, whose sweep could then write it.
bool is_on_edges(const Dataflow& flow, Value member, const Node* segment);

}  // namespace edgefuse::detail::loop
