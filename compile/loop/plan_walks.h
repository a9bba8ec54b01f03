#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/loop/thread_layout.h>

namespace edgefuse::detail::loop {

/// Shares a relation's edges out among a GPU's threads: now if it is constant, and else by adding a
/// step to the dataflow. Real degrees are
/// skewed, and a block is as slow as its longest row. So rows go in order of falling degree, and
/// each gets as many sets of threads as its degree deserves, up to a whole block for a hub. If the
/// sweep has neighbourhoods, its short rows go one neighbourhood at a time.
class WalkPlanner {
 public:
  explicit WalkPlanner(Dataflow& flow) : flow_(flow) {}

  void apply_to(Body& body);
  /// On the CPU a thread walks a whole row, and this only notes how long the longest is.
  void measure(Body& body) const;

 private:
  struct Plan {
    Value walks = -1;
    int64_t longest_walk = 0;
  };

  Plan plan_now(const Sweep& sweep, const ThreadLayout& layout);
  Plan plan_in_the_program(const Sweep& sweep, const ThreadLayout& layout);

  Dataflow& flow_;
  std::map<std::tuple<Value, int64_t, int64_t, bool>, Plan> plans_;
  std::map<Value, Value> rankings_;  ///< For each CSR.
};

}  // namespace edgefuse::detail::loop
