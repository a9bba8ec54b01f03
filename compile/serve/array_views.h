#pragma once

#include <edgefuse/core/array_view.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

inline int64_t bytes_of(const ArrayView& view) {
  return view.rows * view.columns * size_of(view.dtype);
}

inline bool is_contiguous(const ArrayView& view) {
  return (view.rows <= 1 || view.row_stride == view.columns) &&
         (view.columns <= 1 || view.column_stride == 1);
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): only a view that is writable is written.
inline void* memory_of(const ArrayView& view) { return const_cast<void*>(view.data); }

/// The rows and columns of an array of that shape.
std::pair<int64_t, int64_t> as_a_matrix(const Dims& shape, std::span<const int64_t> counts);

ArrayView on_the_host(const void* data, DType dtype, int64_t rows, int64_t columns);
/// A matrix over the same memory.
Tensor borrowed(const ArrayView& view);

/// Packs integers on the host into `to`. Throws, naming the array, for one that does not fit.
void convert_integers(const ArrayView& view, const std::string& name, DType dtype, void* to);

}  // namespace edgefuse::detail
