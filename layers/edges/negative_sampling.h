#pragma once

#include <edgefuse/core/graph/membership.h>

namespace edgefuse {

/// [2, count] of int64: pairs that are neither edges nor self loops, each drawn uniformly and on
/// its own, so that one may repeat. It can be compiled, with `count` as num_rows() of the linked
/// pairs. With a batch, both nodes of a pair are in one graph. Throws if there is no such pair.
Tensor negative_sampling(const Graph& graph, const Size& count, const Membership& batch = {});

}  // namespace edgefuse
