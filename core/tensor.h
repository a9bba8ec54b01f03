#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <edgefuse/core/device.h>
#include <edgefuse/core/dtype.h>
#include <edgefuse/core/shape.h>

namespace edgefuse {

namespace detail {
struct TensorImpl;
}

/// A handle to an array on one device. Copies of the handle share data and gradient.
/// A negative `dim` counts from the last dimension.
class Tensor {
 public:
  /// An undefined tensor: stands for "none" in optional arguments.
  Tensor() = default;
  /// Internal.
  explicit Tensor(std::shared_ptr<detail::TensorImpl> impl) : impl_(std::move(impl)) {}

  /// If not, nearly every other method throws.
  bool defined() const { return impl_ != nullptr; }
  // In a compiled function, shape(), size(0) and numel() fix a row count that could have varied.
  const Shape& shape() const;
  int64_t dim() const;
  int64_t size(int64_t dim) const;
  int64_t numel() const;
  DType dtype() const;
  Device device() const;

  // Conversions. `to` and `contiguous` return this tensor when there is nothing to do.
  Tensor to(Device device) const;
  Tensor to(DType dtype) const;
  Tensor contiguous() const;
  /// A contiguous copy, through which gradients still flow.
  Tensor clone() const;

  // Views share their data with this tensor. A reshape of a strided view copies first.
  /// One size may be -1, for "whatever remains".
  Tensor reshape(Shape shape) const&;
  /// Merges the dimensions from `first` on.
  Tensor flatten(int64_t first = 0) const&;
  /// Splits one dimension into several.
  Tensor unflatten(int64_t dim, const Shape& sizes) const&;
  // Add or drop a dimension of size 1.
  Tensor unsqueeze(int64_t dim) const&;
  Tensor squeeze(int64_t dim) const&;
  /// Broadcasts to `shape`.
  Tensor expand(const Shape& shape) const&;
  /// Swaps two dimensions.
  Tensor transpose(int64_t first = 0, int64_t second = 1) const&;
  /// Dimension i of the result is dimension order[i].
  Tensor permute(const Shape& order) const;
  /// Positions [begin, end) of one dimension. Negative ones count from its end.
  Tensor slice(int64_t dim, int64_t begin, int64_t end = INT64_MAX) const&;
  /// One position of one dimension, which is dropped.
  Tensor select(int64_t dim, int64_t position) const&;

  /// A copy of the rows that a vector of integers names, in its order, or that a vector of bools
  /// marks.
  Tensor rows(const Tensor& index) const;

  // Reductions drop their dimension, or with `keepdim` leave it of size 1. With none given, they
  // drop all. Along a dimension, the first of tied extremes wins, and takes the gradient; over the
  // whole tensor they share it.
  Tensor sum() const;
  Tensor sum(int64_t dim, bool keepdim = false) const;
  Tensor mean() const;
  Tensor mean(int64_t dim, bool keepdim = false) const;
  Tensor max() const;
  Tensor max(int64_t dim, bool keepdim = false) const;
  Tensor min() const;
  Tensor min(int64_t dim, bool keepdim = false) const;
  // Positions, as int64.
  Tensor argmax(int64_t dim, bool keepdim = false) const;
  Tensor argmin(int64_t dim, bool keepdim = false) const;

  /// Whether it is marked, or has a history that leads to a tensor that is.
  bool requires_grad() const;
  /// Marks a tensor that has no history as one to differentiate by. Returns it.
  Tensor set_requires_grad(bool value = true) const;
  /// The same data, without history.
  Tensor detach() const&;
  /// Adds this scalar's gradient to grad() of each tensor that it was computed from.
  void backward() const;
  /// Undefined until backward() reaches this tensor.
  Tensor grad() const;
  /// Makes grad() undefined again, not zero.
  void clear_grad() const;

  /// Overwrites the data in place with `value`, broadcast and converted. It is not differentiated,
  /// so outside NoGrad it throws where a gradient would be lost. It also throws for a temporary
  /// copy, such as rows() gives, which no one could read afterwards.
  void assign(const Tensor& value) const&;
  void assign(const Tensor& value) const&&;

  /// The only element, converted to T. Waits for the device.
  template <class T = double>
  T item() const {
    T value{};
    read(&value, 1, dtype_of<T>());
    return value;
  }

  /// All elements in row-major order, converted to T. Waits for the device.
  template <class T>
  std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<int32_t> flags = to(DType::Bool).to_vector<int32_t>();
      return {flags.begin(), flags.end()};
    } else {
      std::vector<T> values(static_cast<size_t>(numel()));
      read(values.data(), numel(), dtype_of<T>());
      return values;
    }
  }

  /// The elements of a contiguous tensor of T, in its device's memory.
  template <class T>
  const T* data() const {
    return static_cast<const T*>(raw_data(dtype_of<T>(), Access::Read));
  }
  /// The same, to write at any time. Compiled functions then never take the tensor as constant.
  template <class T>
  T* mutable_data() const {
    return static_cast<T*>(raw_data(dtype_of<T>(), Access::Share));
  }
  /// The same, for writing that ends before the tensor is next used. It can then still be constant.
  template <class T>
  T* data_to_fill() const {
    return static_cast<T*>(raw_data(dtype_of<T>(), Access::Fill));
  }

  // A view of a temporary takes its place, so that assign() can tell that no one else has the data.
  Tensor reshape(Shape shape) && { return replaced_by(reshape(std::move(shape))); }
  Tensor flatten(int64_t first = 0) && { return replaced_by(flatten(first)); }
  Tensor unflatten(int64_t dim, const Shape& sizes) && {
    return replaced_by(unflatten(dim, sizes));
  }
  Tensor unsqueeze(int64_t dim) && { return replaced_by(unsqueeze(dim)); }
  Tensor squeeze(int64_t dim) && { return replaced_by(squeeze(dim)); }
  Tensor expand(const Shape& shape) && { return replaced_by(expand(shape)); }
  Tensor transpose(int64_t first = 0, int64_t second = 1) && {
    return replaced_by(transpose(first, second));
  }
  Tensor slice(int64_t dim, int64_t begin, int64_t end = INT64_MAX) && {
    return replaced_by(slice(dim, begin, end));
  }
  Tensor select(int64_t dim, int64_t position) && { return replaced_by(select(dim, position)); }
  Tensor detach() && { return replaced_by(detach()); }

  /// Internal.
  detail::TensorImpl& impl() const;
  int64_t handles() const { return impl_.use_count(); }

 private:
  enum class Access : uint8_t { Read, Fill, Share };

  void read(void* destination, int64_t count, DType dtype) const;
  void* raw_data(DType dtype, Access access) const;
  Tensor replaced_by(Tensor view) {
    impl_.reset();
    return view;
  }

  std::shared_ptr<detail::TensorImpl> impl_;
};

}  // namespace edgefuse
