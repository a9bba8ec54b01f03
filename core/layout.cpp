#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {

int64_t extent(const Shape& shape, int64_t first, int64_t last) {
  int64_t product = 1;
  for (int64_t dim = first; dim < last; ++dim) product *= shape[dim];
  return product;
}

int64_t row_width(const Shape& shape) { return extent(shape, 1, std::ssize(shape)); }

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int64_t dim = std::ssize(shape) - 2; dim >= 0; --dim) {
    strides[dim] = strides[dim + 1] * shape[dim + 1];
  }
  return strides;
}

int64_t resolve_dim(std::string_view op, int64_t dim, int64_t rank) {
  if (dim < -rank || dim >= rank) {
    fail("{}: dimension {} is outside the valid range [{}, {})", op, dim, -rank, rank);
  }
  return dim < 0 ? dim + rank : dim;
}

Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& target) {
  Shape result(target.size(), 0);
  const size_t skipped = target.size() - shape.size();
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] != 1) result[skipped + dim] = strides[dim];
  }
  return result;
}

Shape with_rows(Shape shape, int64_t rows) {
  shape.front() = rows;
  return shape;
}

}  // namespace edgefuse::detail
