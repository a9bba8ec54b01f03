#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// What a value depends on. A program runs its stages in order, and skips an early one whose inputs
/// have not changed.
enum class Stage : uint8_t {
  Graph,    ///< The graphs that are passed, and no more.
  Indices,  ///< Also tensors of integers, such as the training rows.
  Call,     ///< Anything.
};

/// For each node. Only narrow values count as early, since their memory is never reused.
std::vector<Stage> stages_of(const Dataflow& flow);

}  // namespace edgefuse::detail
