#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/datasets/detail/adjacency.h>

namespace edgefuse::detail {

/// Of a graph such as one of users and items. A node with no edge could be on either.
enum class Side : uint8_t { Source, Target, Either };

/// Each node's side, if every edge but loops joins two sides; else nothing. In each connected
/// component, the first edge's direction says which side is which.
std::vector<Side> two_sides(const EdgeList& edges, int64_t nodes);

}  // namespace edgefuse::detail
