#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

std::string to_string(const TensorType& type) {
  return std::string(to_string(type.dtype)) + to_string(type.shape);
}

void TensorImpl::set_type(TensorType other) {
  type = std::move(other);
  shape = type.shape.varies() ? Shape() : type.shape.fixed();
}

bool is_contiguous(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (!impl.storage) return true;
  int64_t expected = 1;
  for (size_t dim = impl.strides.size(); dim-- > 0;) {
    if (impl.shape[dim] != 1 && impl.strides[dim] != expected) return tensor.numel() == 0;
    expected *= impl.shape[dim];
  }
  return true;
}

Tensor placeholder(TensorType type) {
  auto impl = std::make_shared<TensorImpl>();
  impl->set_type(std::move(type));
  return Tensor(std::move(impl));
}

Tensor allocate(TensorType type) {
  Tensor tensor = view_of(nullptr, 0, std::move(type));
  tensor.impl().storage =
      Storage::allocate(tensor.numel() * size_of(tensor.dtype()), tensor.device());
  return tensor;
}

Tensor view_of(std::shared_ptr<Storage> storage, int64_t offset, TensorType type) {
  Tensor tensor = placeholder(std::move(type));
  TensorImpl& impl = tensor.impl();
  impl.storage = std::move(storage);
  impl.strides = contiguous_strides(impl.shape);
  impl.offset = offset;
  return tensor;
}

Tensor alias(const Tensor& tensor) {
  auto impl = std::make_shared<TensorImpl>(tensor.impl());
  impl->handles_on_the_tape = 0;
  impl->requires_grad = false;
  impl->is_input_of_grad = false;
  impl->grad = {};
  impl->sparse_holders = nullptr;
  impl->lookup = nullptr;
  impl->producer = nullptr;
  return Tensor(std::move(impl));
}

Tensor literal(double value, DType dtype, Device device) {
  Tensor tensor = placeholder({{}, dtype, device});
  tensor.impl().literal = value;
  return tensor;
}

std::byte* address(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (!impl.storage) {
    fail(
        "this {} tensor was made while a compiled function was traced, so it has no data. Return "
        "it from the function, or assign() it to a tensor made outside: a compiled function "
        "updates a captured h with h.assign(h + 1), not h = h + 1",
        to_string(impl.type));
  }
  return impl.storage->data() + impl.offset * size_of(impl.type.dtype);
}

}  // namespace edgefuse::detail
