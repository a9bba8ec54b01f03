#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Shares a constant relation's edges out among a GPU's threads ahead of time. Real degrees are
/// skewed, and a block is as slow as its longest row. So rows go in order of falling degree, and
/// each gets as many sets of threads as its degree deserves, up to a whole block for a hub.
///
/// A plan has four int32 for each set: its row (-1 for none), where the row's edges begin
/// and end, and how many sets share the row. That last number is the same throughout a block.
class WalkPlanner {
 public:
  explicit WalkPlanner(Dataflow& flow) : flow_(flow) {}

  void apply_to(Body& body);
  /// On the CPU a thread walks a whole row, and this only notes how long the longest is.
  void measure(Body& body) const;

 private:
  Dataflow& flow_;

  std::map<std::tuple<Value, int64_t, int64_t>, std::pair<Value, int64_t>>
      plans_;  ///< With its longest walk.
};

}  // namespace edgefuse::detail::loop
