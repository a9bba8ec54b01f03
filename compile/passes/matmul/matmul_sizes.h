#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// A linear layer widens if it has so many times more outputs than inputs.
inline constexpr int64_t kLeastWidening = 4;

/// [m, k] times [k, n].
struct MatmulSizes {
  Size m, n, k;
};

/// Nothing unless the node is a matmul of two matrices that a pass may rewrite.
std::optional<MatmulSizes> matmul_sizes(const Dataflow& flow, const Node& node);

}  // namespace edgefuse::detail
