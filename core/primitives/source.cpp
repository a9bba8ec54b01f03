// Primitives that make a tensor from nothing, and the functions that create tensors.

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/symbolic_rows.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace detail {

TensorType declared_type(const Call& call) {
  numel(call.attributes.shape);  // Rejects negative and absurd sizes.
  return {call.attributes.shape, call.attributes.dtype, call.attributes.device};
}

const Primitive prim::kFull{.name = "full",
                            .kind = Kind::Full,
                            .infer = declared_type,
                            .run = [](const Call& call, const Tensor& out) {
                              copy_into(out,
                                        literal(call.attributes.value, out.dtype(), out.device()));
                            }};

const Primitive prim::kIota{.name = "iota",
                            .kind = Kind::Iota,
                            .infer = declared_type,
                            .run = [](const Call&, const Tensor& out) {
                              backend(out.device()).iota(address_as<int64_t>(out), out.numel());
                            }};

Tensor positions_along(const Tensor& x, int64_t dim) {
  Shape shape(x.dim() - dim, 1);
  shape.front() = x.shape()[dim];
  return arange(shape.front(), x.device()).reshape(shape);
}

}  // namespace detail

TensorOptions like(const Tensor& tensor) { return {tensor.dtype(), tensor.device()}; }

Tensor empty(const Shape& shape, TensorOptions options) {
  if (detail::active_recorder() != nullptr) return zeros(shape, options);
  return detail::allocate({shape, options.dtype, options.device});
}

Tensor full(const Shape& shape, double value, TensorOptions options) {
  return detail::apply(
      detail::prim::kFull, {},
      {.shape = shape, .dtype = options.dtype, .device = options.device, .value = value});
}

Tensor full_like(const Tensor& tensor, double value) {
  const detail::KeepRowsSymbolic symbolic;
  return full(tensor.shape(), value, like(tensor));
}

Tensor zero_rows(const Tensor& tensor, int64_t width) {
  const detail::KeepRowsSymbolic symbolic;
  return zeros({tensor.size(0), width}, like(tensor));
}

Tensor zeros(const Shape& shape, TensorOptions options) { return full(shape, 0, options); }

Tensor ones(const Shape& shape, TensorOptions options) { return full(shape, 1, options); }

Tensor arange(int64_t count, Device device) {
  return detail::apply(detail::prim::kIota, {},
                       {.shape = {count}, .dtype = DType::Int64, .device = device});
}

Tensor detail::copy_from_host(const void* values, int64_t count, DType dtype, const Shape& shape) {
  if (count != numel(shape)) {
    fail("tensor: {} values do not fill the shape {}", count, to_string(shape));
  }
  Tensor result = detail::allocate({shape, dtype, Device::cpu()});
  detail::cpu_backend().upload(detail::address(result), values, count * size_of(dtype));
  if (detail::active_recorder() == nullptr) return result;
  // Each call of a compiled function starts from these values, whatever the last one wrote.
  result.impl().storage->read_only = true;
  return result.clone();
}

}  // namespace edgefuse
