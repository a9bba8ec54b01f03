#pragma once

#include <cstdint>
#include <type_traits>

#include <edgefuse/core/device.h>
#include <edgefuse/core/dtype.h>

namespace edgefuse {

/// A vector or a matrix in memory that you own, on the host or on the GPU.
struct ArrayView {
  /// Stands for "none".
  ArrayView() = default;

  /// Row-major. A vector has one column.
  template <class T>
  ArrayView(T* first, int64_t row_count, int64_t column_count = 1, Device where = {})
      : data(first),
        dtype(dtype_of<std::remove_const_t<T>>()),
        rows(row_count),
        columns(column_count),
        row_stride(column_count),
        device(where),
        writable(!std::is_const_v<T>) {}

  /// One row or column, as a vector: the sources of an edge_index of [2, edges] are its row(0).
  ArrayView row(int64_t number) const;
  ArrayView column(int64_t number) const;

  /// The first element.
  const void* data = nullptr;
  DType dtype = DType::Float32;
  int64_t rows = 0, columns = 0;
  int64_t row_stride = 0, column_stride = 1;  ///< In elements.
  Device device;
  /// False if it was made from a pointer to const.
  bool writable = false;
};

namespace detail {

/// What is read of a DLTensor, so that the checks need no dlpack.h.
struct DlpackFields {
  char* data;
  int device_type, device_id, dimensions, code, bits, lanes;
  const int64_t* shape;
  const int64_t* strides;
};

ArrayView from_dlpack(const DlpackFields& tensor);
/// Throws unless it is 1: the other fields of another major version may lie elsewhere.
void check_dlpack_major_version(int64_t major);

}  // namespace detail

/// A view of a DLTensor, DLManagedTensor or DLManagedTensorVersioned of one or two dimensions,
/// from whichever dlpack.h you include. It stays yours to delete.
template <class Dlpack>
ArrayView from_dlpack(const Dlpack& tensor) {
  if constexpr (requires { tensor.dl_tensor; }) {
    if constexpr (requires { tensor.version.major; })
      detail::check_dlpack_major_version(tensor.version.major);
    ArrayView view = from_dlpack(tensor.dl_tensor);
    constexpr uint64_t kReadOnly = 1;
    if constexpr (requires { tensor.flags; }) view.writable = (tensor.flags & kReadOnly) == 0;
    return view;
  } else {
    return detail::from_dlpack(
        {static_cast<char*>(tensor.data) + tensor.byte_offset,
         static_cast<int>(tensor.device.device_type), tensor.device.device_id, tensor.ndim,
         tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes, tensor.shape, tensor.strides});
  }
}

}  // namespace edgefuse
