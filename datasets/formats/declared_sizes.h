#pragma once

// A few bytes can declare any number of nodes, features or classes, and each of those takes memory.
// These checks throw, before it is taken, unless the file's contents bear the number out.

#include <cstdint>
#include <span>

#include <edgefuse/datasets/detail/adjacency.h>

namespace edgefuse::detail {

/// For a `count` of `things` whose values lie, perhaps compressed, in `bytes` of file.
void check_count_for_bytes(int64_t count, const char* things, uint64_t bytes);

/// For the `count` rows or columns of a sparse matrix, of which its entries name those in `named`.
/// Returns how many different ones that is.
int64_t check_count_for_entries(int64_t count, const char* things, std::span<const int32_t> named);

/// For a graph of which nothing but the number of `nodes` and the edges is known.
void check_nodes_for_edges(int64_t nodes, const EdgeList& edges);

/// Whether it is believable that only `used` of the numbers below `count` occur as categories.
bool is_dense_numbering(int64_t count, int64_t used);

}  // namespace edgefuse::detail
