#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace edgefuse::detail {

/// For each row of a graph, the rows that it gathers.
struct Adjacency {
  int32_t rows() const { return static_cast<int32_t>(row_pointers.size() - 1); }
  std::span<const int32_t> of(int32_t row) const {
    return neighbours.subspan(row_pointers[row], row_pointers[row + 1] - row_pointers[row]);
  }

  std::span<const int32_t> row_pointers, neighbours;
};

/// An order of the rows in which neighbours come close together. There is none if more than a third
/// of the gathers would still miss a cache that holds so many rows.
std::optional<std::vector<int32_t>> local_order(const Adjacency& graph, int64_t cached_rows);

}  // namespace edgefuse::detail
