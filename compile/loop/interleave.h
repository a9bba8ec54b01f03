#pragma once

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// A GPU reads at least 32 bytes at a time. So where a sweep gathers one number each from several
/// tables by the same index, this adds one table to `flow` that has those numbers side by side, and
/// makes the sweep read that.
class Interleaver {
 public:
  explicit Interleaver(Dataflow& flow) : flow_(flow) {}

  /// Tells whether it changed anything.
  bool apply_to(Body& body);

 private:
  Dataflow& flow_;
  std::map<std::vector<Value>, Value> copies_;
};

}  // namespace edgefuse::detail::loop
