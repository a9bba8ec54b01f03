#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Runs a node's eager kernel, and gives all its results. `counts` has one for each of the flow's
/// domains, and gets any that the node counts.
Inputs evaluate(const Node& node, const Inputs& inputs, const Dataflow& flow,
                std::span<int64_t> counts);

/// Replaces domains throughout a node's type and attributes.
void substitute(Node& node, const std::function<Size(const Domain&)>& size_of);

}  // namespace edgefuse::detail
