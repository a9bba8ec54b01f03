#pragma once

#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/ir/assumptions.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Lays edge vectors out in the order in which a sweep walks them, so that the chain of
/// loads sources[order[edge]] becomes one load. The copies are added to `flow`: as constants, or as
/// gathers if an early stage can make them.
class Presorter {
 public:
  Presorter(Dataflow& flow, Assumptions& assumptions)
      : flow_(flow), assumptions_(assumptions), stages_(stages_of(flow)) {}

  void apply_to(Body& body);

 private:
  bool is_constant(Value vector, Value permutation) const;
  Value sorted(Value vector, Value permutation);

  Dataflow& flow_;
  Assumptions& assumptions_;
  std::vector<Stage> stages_;
  std::map<std::pair<Value, Value>, Value> copies_;
};

}  // namespace edgefuse::detail::loop
