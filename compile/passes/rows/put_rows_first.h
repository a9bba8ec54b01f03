#pragma once

#include <functional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Told of a size that a node cannot let vary. It must throw.
using RefuseSize = std::function<void(const Size& size, const Node& node)>;

/// Gives every value its stored_shape(), so that no later pass meets a varying dimension but the
/// first. Most transposes then cost nothing, and what broadcasts or sums along one of several
/// varying dimensions becomes a gather or a segment op. Gives nothing if all was so already.
std::optional<Dataflow> put_rows_first(const Dataflow& flow, const RefuseSize& refuse);

}  // namespace edgefuse::detail
