// Primitives that only rearrange elements: views, and concatenation.

#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

TensorType with_shape(const Tensor& x, Dims shape) {
  return {std::move(shape), x.dtype(), x.device()};
}

TensorType infer_reshape(const Call& call) {
  const Dims &from = dims_of(call.in[0]), &to = call.attributes.shape;
  if (!same_size(to.numel(), from.numel()))
    fail("reshape: {} cannot become {}", to_string(from), to_string(to));
  return with_shape(call.in[0], to);
}

TensorType infer_expand(const Call& call) {
  const Dims &from = dims_of(call.in[0]), &to = call.attributes.shape;
  to.numel();
  if (!same_shape(broadcast_shapes("expand", from, to), to))
    fail("expand: {} cannot become {}", to_string(from), to_string(to));
  return with_shape(call.in[0], to);
}

TensorType infer_transpose(const Call& call) {
  Dims shape = dims_of(call.in[0]);
  std::swap(shape[call.attributes.dim], shape[call.attributes.other_dim]);
  return with_shape(call.in[0], shape);
}

// Only gradients and passes give a range that varies, and they keep it within the dimension.
TensorType infer_slice(const Call& call) {
  const Attributes& range = call.attributes;
  Dims shape = dims_of(call.in[0]);
  if (!range.begin.varies() && !range.length.varies()) {
    const int64_t begin = range.begin.fixed(), end = begin + range.length.fixed();
    if (begin < 0 || end < begin ||
        (!shape[range.dim].varies() && end > shape[range.dim].fixed())) {
      fail("slice: [{}, {}) is outside the valid range [0, {}) of dimension {}", begin, end,
           to_string(shape[range.dim]), range.dim);
    }
  }
  shape[range.dim] = range.length;
  return with_shape(call.in[0], shape);
}

TensorType infer_concat(const Call& call) {
  const int64_t dim = call.attributes.dim;
  Dims shape = dims_of(call.in[0]);
  Size total;
  for (const Tensor& part : call.in) {
    if (part.dim() == std::ssize(shape)) shape[dim] = dims_of(part)[dim];
    if (!same_shape(dims_of(part), shape)) {
      fail("cat: the shapes {} and {} differ outside dimension {}", to_string(dims_of(call.in[0])),
           to_string(dims_of(part)), dim);
    }
    total = total + shape[dim];
  }
  shape[dim] = total;
  return with_shape(call.in[0], shape);
}

void run_concat(const Call& call, const Tensor& out) {
  const Tensor window = alias(out);
  const int64_t dim = call.attributes.dim;
  for (const Tensor& part : call.in) {
    window.impl().set_type(with_shape(out, dims_of(part)));
    copy_into(window, part);
    window.impl().offset += part.shape()[dim] * window.impl().strides[dim];
  }
}

Tensor slice_gradient(const Backward& b, size_t /*input*/) {
  const Attributes& range = b.attributes;
  Dims before = dims_of(b.in[0]), after = before;
  before[range.dim] = range.begin;
  after[range.dim] = after[range.dim] - range.begin - range.length;
  return cat({filled(before, 0, like(b.grad)), b.grad, filled(after, 0, like(b.grad))}, range.dim);
}

Tensor concat_gradient(const Backward& b, size_t input) {
  const int64_t dim = b.attributes.dim;
  Size begin;
  for (size_t part = 0; part < input; ++part) begin = begin + dims_of(b.in[part])[dim];
  return sliced(b.grad, dim, begin, dims_of(b.in[input])[dim]);
}

// The strides of a reshape that only adds or drops dimensions of size 1, else none.
std::optional<Shape> squeezed_strides(const TensorImpl& x, const Shape& shape) {
  Shape strides(shape.size(), 1);
  size_t from = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    while (from < x.strides.size() && x.shape[from] == 1) ++from;
    if (from == x.strides.size() || x.shape[from] != shape[dim]) return std::nullopt;
    strides[dim] = x.strides[from++];
  }
  return strides;
}

}  // namespace

const Primitive prim::kDetach{.name = "detach",
                              .kind = Kind::Detach,
                              .infer = [](const Call& call) { return type_of(call.in[0]); }};

const Primitive prim::kReshape{
    .name = "reshape",
    .kind = Kind::Reshape,
    .infer = infer_reshape,
    .gradient = [](const Backward& b, size_t) { return reshaped(b.grad, dims_of(b.in[0])); }};

// input_gradient() sums over what was broadcast.
const Primitive prim::kExpand{.name = "expand",
                              .kind = Kind::Expand,
                              .infer = infer_expand,
                              .gradient = [](const Backward& b, size_t) { return b.grad; }};

const Primitive prim::kTranspose{.name = "transpose",
                                 .kind = Kind::Transpose,
                                 .infer = infer_transpose,
                                 .gradient = [](const Backward& b, size_t) {
                                   return b.grad.transpose(b.attributes.dim,
                                                           b.attributes.other_dim);
                                 }};

const Primitive prim::kSlice{
    .name = "slice", .kind = Kind::Slice, .infer = infer_slice, .gradient = slice_gradient};

const Primitive prim::kConcat{.name = "cat",
                              .kind = Kind::Concat,
                              .infer = infer_concat,
                              .run = run_concat,
                              .gradient = concat_gradient};

Tensor make_view(const Call& call, TensorType type) {
  const Attributes& attributes = call.attributes;
  Tensor view = alias(call.in[0]);
  TensorImpl& impl = view.impl();
  if (!impl.literal) address(view);  // Rejects a tensor that escaped from a trace.
  if (call.op.kind == Kind::Reshape) {
    const std::optional<Shape> strides = squeezed_strides(impl, type.shape.fixed());
    if (!strides || view.numel() == 0) {
      const Tensor source = packed(view);
      return view_of(source.impl().storage, source.impl().offset, std::move(type));
    }
    impl.strides = *strides;
  } else if (call.op.kind == Kind::Expand) {
    impl.strides = broadcast_strides(impl.shape, impl.strides, type.shape.fixed());
  } else if (call.op.kind == Kind::Transpose) {
    std::swap(impl.strides[attributes.dim], impl.strides[attributes.other_dim]);
  } else if (call.op.kind == Kind::Slice) {
    impl.offset += attributes.begin.fixed() * impl.strides[attributes.dim];
  }
  impl.set_type(std::move(type));
  return view;
}

}  // namespace edgefuse::detail
