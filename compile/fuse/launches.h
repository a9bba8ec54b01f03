#pragma once

#include <map>

#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/fuse/group.h>
#include <edgefuse/compile/ir/assumptions.h>

namespace edgefuse::detail {

/// A fused kernel or a library call, with the nodes whose memory it reads and writes.
struct Launch {
  std::vector<Value> members;
  std::optional<loop::Body> body;
  std::optional<loop::Tile> tile;  ///< In the place of a body.
  std::vector<Value> reads;
  std::vector<Value> writes;
  std::set<Value> counters;  ///< See counters_of().

  // For explain().
  std::vector<Value> ops;  ///< Every node that it computes, in order.
  std::string why_apart;
};

struct Launches {
  std::vector<Launch> in_order;
  std::vector<Stage> stages;  ///< For each node.
  /// For each update that a kernel writes straight into its source: its node, and the source.
  /// The rest must be copied once all launches are done.
  std::map<Value, int> in_place;
  bool fuses_horizontally = false;  ///< Whether small independent kernels may share a launch.
};

/// Fuses a dataflow, and orders its launches. It may add nodes to `flow`.
Launches plan_launches(Dataflow& flow, const Target& target, int opt_level,
                       Assumptions& assumptions);

/// Lets the early stages run first.
void sort_by_stage(Launches& launches);

/// Once their schedules are final, shares out the edges of the launches' graphs. It adds
/// nodes to `flow`.
void plan_walks(Dataflow& flow, Launches& launches, const Target& target);

}  // namespace edgefuse::detail
