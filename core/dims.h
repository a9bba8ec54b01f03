#pragma once

#include <string_view>

#include <edgefuse/core/shape.h>
#include <edgefuse/core/size.h>

namespace edgefuse::detail {

/// A shape whose sizes may vary. Shape rules work on these, and kernels on plain shapes.
struct Dims : std::vector<Size> {
  using vector::vector;
  Dims(const Shape& shape) : vector(shape.begin(), shape.end()) {}  // NOLINT(*-explicit-*)

  bool varies() const;
  /// Reads each size as a number.
  Shape fixed() const;
  /// With a count for each domain.
  Shape at(std::span<const int64_t> counts) const;

  /// A scalar counts as one row.
  Size rows() const { return empty() ? 1 : front(); }
  /// Elements a row, read as a number.
  int64_t width() const { return extent(1, std::ssize(*this)).fixed(); }
  /// The product of the sizes of dimensions [first, last).
  Size extent(int64_t first, int64_t last) const;
  /// Throws if a size is negative or the product overflows.
  Size numel() const;
  Dims with_rows(const Size& count) const;
};

/// As in "[2708, 8, 8]", with the counts of the present call.
std::string to_string(const Dims& dims);

/// Whether they are equal, for an op that needs them to be. If they are now, but might not always
/// be, a trace starts again, and takes them for the same rows.
bool same_size(const Size& a, const Size& b);
bool same_shape(const Dims& a, const Dims& b);

/// Whether it is 0, for code that branches on that. A compiled function guards the answer.
bool is_zero(const Size& size);

/// The shape that both broadcast to. Throws, naming `op`, if there is none.
Dims broadcast_shapes(std::string_view op, const Dims& a, const Dims& b);

}  // namespace edgefuse::detail
