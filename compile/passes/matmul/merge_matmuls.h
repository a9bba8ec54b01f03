#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

enum class Merge : uint8_t {
  /// Only if together they are no wider than their input. Before differentiation that is the
  /// limit, since the backward pass must then copy their gradients side by side.
  Narrow,
  All,
};

/// Makes one matmul of the linear layers that read one long input, which is then read once.
Dataflow merge_matmuls(const Dataflow& flow, Merge which);

}  // namespace edgefuse::detail
