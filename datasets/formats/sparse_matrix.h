#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/core/graph/graph.h>
#include <edgefuse/datasets/detail/adjacency.h>

namespace edgefuse::detail {

/// A matrix as a list of its entries, in a file's order.
class SparseMatrix {
 public:
  SparseMatrix(int64_t rows, int64_t columns);

  /// Throws if the place is outside the matrix.
  void add(int64_t row, int64_t column, double value);

  /// Entries that repeat are summed.
  Tensor dense() const;
  /// An edge from each entry's row to its column, unless it is 0; with weights, unless all are 1.
  Edges edges() const;

 private:
  int64_t rows_, columns_;
  EdgeList places_;
  std::vector<float> values_;
};

}  // namespace edgefuse::detail
