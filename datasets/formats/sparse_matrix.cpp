#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/formats/sparse_matrix.h>

namespace edgefuse::detail {

SparseMatrix::SparseMatrix(int64_t rows, int64_t columns) : rows_(rows), columns_(columns) {
  if (std::min(rows, columns) < 0 || std::max(rows, columns) >= INT32_MAX) {
    fail("it declares {} rows and {} columns; each count must be in [0, {})", rows, columns,
         INT32_MAX);
  }
}

void SparseMatrix::add(int64_t row, int64_t column, double value) {
  if (row < 0 || row >= rows_ || column < 0 || column >= columns_)
    fail("an entry lies outside its {} rows and {} columns", rows_, columns_);
  if (!std::isfinite(static_cast<float>(value)))
    fail("an entry is {}, but must be finite in float32", value);
  if (value == 0) return;
  places_.add(row, column);
  values_.push_back(static_cast<float>(value));
}

Tensor SparseMatrix::dense() const {
  constexpr int64_t kAlwaysAllowed = 1 << 24, kForEachEntry = 100'000;
  const int64_t block_in_use = check_count_for_entries(rows_, "rows", places_.sources) *
                               check_count_for_entries(columns_, "columns", places_.targets);
  const int64_t excess = rows_ * columns_ - kAlwaysAllowed;
  if (excess > kForEachEntry * std::ssize(values_) || excess / 100 > block_in_use) {
    fail("it declares {} rows and {} columns, far too many for its {} entries", rows_, columns_,
         values_.size());
  }
  const Tensor matrix = zeros({rows_, columns_});
  auto* cells = matrix.data_to_fill<float>();
  for (size_t i = 0; i < values_.size(); ++i)
    cells[places_.sources[i] * columns_ + places_.targets[i]] += values_[i];
  return matrix;
}

Edges SparseMatrix::edges() const {
  if (rows_ != columns_)
    fail("it has {} rows and {} columns, but an adjacency matrix is square", rows_, columns_);
  check_nodes_for_edges(rows_, places_);
  const bool weighted = std::ranges::any_of(values_, [](float value) { return value != 1; });
  return {EdgeList(places_).into_graph(rows_), weighted ? tensor(values_) : Tensor()};
}

}  // namespace edgefuse::detail
