#pragma once

#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail {

/// How well a frame suits a kernel: less is better, and earlier fields matter more.
struct Cost {
  int64_t serial_steps = 0;  ///< Of loops over features, which one thread runs alone.
  int64_t divisions = 0;     ///< Indices that the frame does not keep linear.
  double work = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Lowered {
  loop::Body body;
  Cost cost;
};

/// Lowers `members` in each frame that their shapes suggest, and keeps the best, if any will do.
std::optional<Lowered> lower_in_best_frame(const Dataflow& flow, const std::vector<bool>& anchors,
                                           const std::vector<Value>& members, const Target& target);

}  // namespace edgefuse::detail
