// Primitives that make a tensor from nothing, and the functions that create tensors.

#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace detail {

TensorType declared_type(const Call& call) {
  call.attributes.shape.numel();  // Rejects negative and absurd sizes.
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

const Primitive prim::kCount{.name = "count",
                             .kind = Kind::Count,
                             .infer = declared_type,
                             .run = [](const Call& call, const Tensor& out) {
                               copy_into(
                                   out, literal(static_cast<double>(call.attributes.length.fixed()),
                                                out.dtype(), out.device()));
                             }};

Tensor positions_along(const Tensor& x, int64_t dim) {
  const Size& count = dims_of(x)[dim];
  return reshaped(positions(count, x.device()), Dims(x.dim() - dim, 1).with_rows(count));
}

Tensor filled(const Dims& shape, double value, TensorOptions options) {
  return apply(prim::kFull, {},
               {.shape = shape, .dtype = options.dtype, .device = options.device, .value = value});
}

Tensor positions(const Size& count, Device device) {
  return apply(prim::kIota, {}, {.shape = {count}, .dtype = DType::Int64, .device = device});
}

Operand row_count(const Size& rows) {
  if (!rows.varies()) return rows.fixed();
  return apply(prim::kCount, {},
               {.dtype = DType::Int64, .device = rows.domains().front().device, .length = rows});
}

}  // namespace detail

TensorOptions like(const Tensor& tensor) { return {tensor.dtype(), tensor.device()}; }

Tensor empty(const Shape& shape, TensorOptions options) {
  if (detail::active_recorder() != nullptr) return zeros(shape, options);
  return detail::allocate({shape, options.dtype, options.device});
}

Tensor full(const Shape& shape, double value, TensorOptions options) {
  return detail::filled(shape, value, options);
}

Tensor full_like(const Tensor& tensor, double value) {
  return detail::filled(detail::dims_of(tensor), value, like(tensor));
}

Tensor zero_rows(const Tensor& tensor, int64_t width) {
  return detail::filled({num_rows(tensor), width}, 0, like(tensor));
}

Tensor zeros(const Shape& shape, TensorOptions options) { return full(shape, 0, options); }

Tensor ones(const Shape& shape, TensorOptions options) { return full(shape, 1, options); }

Tensor zeros_like(const Tensor& tensor) { return full_like(tensor, 0); }
Tensor ones_like(const Tensor& tensor) { return full_like(tensor, 1); }
Tensor empty_like(const Tensor& tensor) { return zeros_like(tensor); }

Tensor arange(const Size& count, Device device) { return detail::positions(count, device); }

Tensor eye(const Size& count, TensorOptions options) {
  const Tensor places = arange(count, options.device);
  return eq(places.unsqueeze(1), places).to(options.dtype);
}

Tensor linspace(double start, double end, int64_t steps, TensorOptions options) {
  const Tensor places = arange(steps, options.device).to(DType::Float64);
  const int64_t last = std::max<int64_t>(steps - 1, 1);
  const double step = (end - start) / static_cast<double>(last);
  return where(eq(places, last), end, start + step * places).to(options.dtype);
}

Tensor from_blob(void* data, const Shape& shape, TensorOptions options, const BlobOptions& blob) {
  detail::refuse_while_tracing("from_blob", "call it outside, and pass its result in");
  const auto address = reinterpret_cast<uintptr_t>(data);
  if ((address == 0 && numel(shape) > 0) || address % size_of(options.dtype) != 0)
    fail("from_blob: the address {} is null, or is not aligned for {}", data,
         to_string(options.dtype));
  if (!blob.strides.empty() &&
      (blob.strides.size() != shape.size() || std::ranges::min(blob.strides) < 0)) {
    fail("from_blob: the shape {} needs a stride of 0 or more for each size, not {}",
         to_string(shape), to_string(blob.strides));
  }
  const auto storage = std::make_shared<detail::Storage>(std::shared_ptr<void>(blob.owner, data),
                                                         detail::Storage::Kind::Borrowed);
  storage->exposed = true;
  storage->seldom_changes = blob.seldom_changes;
  Tensor borrowed = detail::view_of(storage, 0, {shape, options.dtype, options.device});
  if (!blob.strides.empty()) borrowed.impl().strides = blob.strides;
  return borrowed;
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
