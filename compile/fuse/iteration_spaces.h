#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail {

/// How well an iteration space suits a kernel: less is better, and earlier fields matter more.
struct Cost {
  int64_t serial_steps = 0;  ///< Of loops over features, which one thread runs alone.
  int64_t divisions = 0;     ///< Indices that the iteration space does not keep linear.
  double work = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Lowered {
  loop::Body body;
  Cost cost;
};

Cost cost_of(const loop::Body& body);

/// Lowers `members` in each iteration space that their shapes suggest, and keeps the best, if any
/// will do.
std::optional<Lowered> lower_in_best_space(const Dataflow& flow,
                                           const std::vector<bool>& materialised,
                                           const std::vector<Value>& members, const Target& target);

}  // namespace edgefuse::detail
