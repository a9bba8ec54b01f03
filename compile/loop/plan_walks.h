#pragma once

#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail::loop {

/// Shares a constant relation's edges out among a GPU's threads ahead of time. Real degrees are
/// skewed, and a block is as slow as its longest row. So rows go in order of falling degree, and
/// each gets as many sets of threads as its degree deserves, up to a whole block for a hub.
///
/// A plan has four int32 for each set: its row (-1 for none), its first edge, the end of the row's
/// edges, and how many sets share the row. That last number is the same throughout a block.
class WalkPlanner {
 public:
  WalkPlanner(Dataflow& flow, const Target& target) : flow_(flow), target_(target) {}

  void apply_to(Body& body);

 private:
  Dataflow& flow_;
  const Target& target_;
  std::map<std::tuple<Value, int64_t, int64_t>, Value> plans_;
};

}  // namespace edgefuse::detail::loop
