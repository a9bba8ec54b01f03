#pragma once

#include <string_view>

#include <edgefuse/core/shape.h>

// Arithmetic on shapes and strides.
namespace edgefuse::detail {

/// The product of the sizes of dimensions [first, last).
int64_t extent(const Shape& shape, int64_t first, int64_t last);

/// Elements a row: the product of all sizes but the first.
int64_t row_width(const Shape& shape);

/// Row-major strides, in elements.
Shape contiguous_strides(const Shape& shape);

/// `dim` counted from the front. Throws, naming `op`, unless it is one of `rank` dimensions.
int64_t resolve_dim(std::string_view op, int64_t dim, int64_t rank);

/// The strides with which an array of `shape` and `strides` is read as one of shape `target`.
Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& target);

/// `shape` with its first size replaced.
Shape with_rows(Shape shape, int64_t rows);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace edgefuse::detail
