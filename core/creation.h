#pragma once

#include <initializer_list>
#include <vector>

#include <edgefuse/core/size.h>
#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// What a new tensor holds, and where: float32 on the CPU unless set.
struct TensorOptions {
  DType dtype = DType::Float32;
  Device device;
};

/// The dtype and device of `tensor`.
TensorOptions like(const Tensor& tensor);

/// Uninitialised memory, to fill through data_to_fill().
Tensor empty(const Shape& shape, TensorOptions options = {});
/// Each element is `value`, converted to the dtype; or 0, or 1.
Tensor full(const Shape& shape, double value, TensorOptions options = {});
Tensor zeros(const Shape& shape, TensorOptions options = {});
Tensor ones(const Shape& shape, TensorOptions options = {});
/// Of the shape, dtype and device of `tensor`. Unlike full(), it lets a compiled function's rows
/// vary.
Tensor full_like(const Tensor& tensor, double value);
Tensor zeros_like(const Tensor& tensor);
Tensor ones_like(const Tensor& tensor);
/// Its elements are unspecified.
Tensor empty_like(const Tensor& tensor);
/// The same, of zeros, with `width` columns for each row of `tensor`.
Tensor zero_rows(const Tensor& tensor, int64_t width);
struct BlobOptions {
  Shape strides;                ///< In elements. With none, the data is in row-major order.
  std::shared_ptr<void> owner;  ///< Kept for as long as any tensor has the data.
  /// Lets a compiled function take it as constant. That keeps a copy, and compares the two in each
  /// call.
  bool seldom_changes = false;
};
/// A tensor over memory of your own, with no copy. You may write to that at any time, so by default
/// a compiled function never takes it as constant.
Tensor from_blob(void* data, const Shape& shape, TensorOptions options = {},
                 const BlobOptions& blob = {});

/// 0, 1, ..., count - 1, as int64.
Tensor arange(const Size& count, Device device = {});
/// [count, count], with ones on the diagonal.
Tensor eye(const Size& count, TensorOptions options = {});
/// `steps` numbers from `start` to `end`, both included, at equal distances.
Tensor linspace(double start, double end, int64_t steps, TensorOptions options = {});

namespace detail {
/// What tensor() is made of.
Tensor copy_from_host(const void* values, int64_t count, DType dtype, const Shape& shape);
}  // namespace detail

/// A CPU tensor that holds a copy of `values`, in row-major order.
template <class T>
Tensor tensor(const std::vector<T>& values, const Shape& shape) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<char> bytes(values.begin(), values.end());
    return detail::copy_from_host(bytes.data(), std::ssize(bytes), DType::Bool, shape);
  } else {
    return detail::copy_from_host(values.data(), std::ssize(values), dtype_of<T>(), shape);
  }
}

/// The same, with one dimension.
template <class T>
Tensor tensor(const std::vector<T>& values) {
  return tensor(values, {std::ssize(values)});
}
template <class T>
Tensor tensor(std::initializer_list<T> values) {
  return tensor(std::vector<T>(values));
}

}  // namespace edgefuse
