#pragma once

#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail::loop {

/// The most channels that can be reduced within a group: 32 for each lane of a warp.
inline constexpr int64_t kMostReducedChannels = 1024;

/// Lowers the anchors `members` to one kernel in `frame`, with a store for each.
///
/// Any one anchor lowers in a frame that has a place for each of its elements. Several do only if
/// each needs the others just where the kernel computes them anyway; otherwise there is no result.
/// So how anchors are grouped decides speed, and never correctness.
std::optional<Body> lower(const Dataflow& flow, const std::vector<bool>& anchors,
                          const std::vector<Value>& members, const Frame& frame,
                          const Target& target);

/// The node whose elements a kernel goes over to compute `member`.
const Node& covered_by(const Dataflow& flow, Value member);

/// The first of the members that reduces over edges, or null.
const Node* first_segment(const Dataflow& flow, const std::vector<Value>& members);
/// Whether a member has a row for each edge of that reduction, whose sweep could then write it.
bool is_on_edges(const Dataflow& flow, Value member, const Node* segment);

}  // namespace edgefuse::detail::loop
