#pragma once

#include <edgefuse/core/graph.h>

namespace edgefuse {

/// The edges of `graph` in their order, then one reverse for each pair of nodes that is linked in
/// one direction only. An existing reverse edge or a loop is never doubled.
Graph to_undirected(const Graph& graph);

/// The positions at which a bool vector is true, as int64, on the mask's device.
Tensor mask_to_index(const Tensor& mask);

/// Divides each row of a matrix by the sum of its absolute values. A row of zeros stays zero.
Tensor normalize_rows(const Tensor& x);

}  // namespace edgefuse
