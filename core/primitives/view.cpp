// Primitives that only rearrange elements: views, and concatenation.

#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

TensorType with_shape(const Tensor& x, Shape shape) {
  return {std::move(shape), x.dtype(), x.device()};
}

TensorType infer_reshape(const Call& call) {
  const Shape& shape = call.attributes.shape;
  if (numel(shape) != call.in[0].numel()) {
    fail("reshape: {} cannot become {}", to_string(call.in[0].shape()), to_string(shape));
  }
  return with_shape(call.in[0], shape);
}

TensorType infer_expand(const Call& call) {
  const Shape& shape = call.attributes.shape;
  numel(shape);
  if (broadcast_shapes("expand", call.in[0].shape(), shape) != shape) {
    fail("expand: {} cannot become {}", to_string(call.in[0].shape()), to_string(shape));
  }
  return with_shape(call.in[0], shape);
}

TensorType infer_transpose(const Call& call) {
  Shape shape = call.in[0].shape();
  std::swap(shape[call.attributes.dim], shape[call.attributes.other_dim]);
  return with_shape(call.in[0], shape);
}

TensorType infer_slice(const Call& call) {
  const Attributes& range = call.attributes;
  Shape shape = call.in[0].shape();
  if (range.begin < 0 || range.length < 0 || range.begin + range.length > shape[range.dim]) {
    fail("slice: [{}, {}) is outside the valid range [0, {}) of dimension {}", range.begin,
         range.begin + range.length, shape[range.dim], range.dim);
  }
  shape[range.dim] = range.length;
  return with_shape(call.in[0], shape);
}

TensorType infer_concat(const Call& call) {
  const int64_t dim = call.attributes.dim;
  Shape shape = call.in[0].shape();
  int64_t total = 0;
  for (const Tensor& part : call.in) {
    if (part.dim() == std::ssize(shape)) shape[dim] = part.shape()[dim];
    if (part.shape() != shape) {
      fail("cat: the shapes {} and {} differ outside dimension {}", to_string(call.in[0].shape()),
           to_string(part.shape()), dim);
    }
    total += shape[dim];
  }
  shape[dim] = total;
  return with_shape(call.in[0], shape);
}

void run_concat(const Call& call, const Tensor& out) {
  const Tensor window = alias(out);
  const int64_t dim = call.attributes.dim;
  for (const Tensor& part : call.in) {
    window.impl().type.shape = part.shape();
    copy_into(window, part);
    window.impl().offset += part.shape()[dim] * window.impl().strides[dim];
  }
}

Tensor slice_gradient(const Backward& b, size_t /*input*/) {
  const Attributes& range = b.attributes;
  Shape before = b.in[0].shape();
  Shape after = before;
  before[range.dim] = range.begin;
  after[range.dim] -= range.begin + range.length;
  return cat({zeros(before, like(b.grad)), b.grad, zeros(after, like(b.grad))}, range.dim);
}

Tensor concat_gradient(const Backward& b, size_t input) {
  const int64_t dim = b.attributes.dim;
  int64_t begin = 0;
  for (size_t part = 0; part < input; ++part) begin += b.in[part].shape()[dim];
  return b.grad.slice(dim, begin, begin + b.in[input].shape()[dim]);
}

// The strides of a reshape that only adds or drops dimensions of size 1, else none.
std::optional<Shape> squeezed_strides(const TensorImpl& x, const Shape& shape) {
  Shape strides(shape.size(), 1);
  size_t from = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    while (from < x.strides.size() && x.type.shape[from] == 1) ++from;
    if (from == x.strides.size() || x.type.shape[from] != shape[dim]) return std::nullopt;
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
    .gradient = [](const Backward& b, size_t) { return b.grad.reshape(b.in[0].shape()); }};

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
    const std::optional<Shape> strides = squeezed_strides(impl, type.shape);
    if (!strides || view.numel() == 0) {
      const Tensor source = packed(view);
      return view_of(source.impl().storage, source.impl().offset, std::move(type));
    }
    impl.strides = *strides;
  } else if (call.op.kind == Kind::Expand) {
    impl.strides = broadcast_strides(impl.type.shape, impl.strides, type.shape);
  } else if (call.op.kind == Kind::Transpose) {
    std::swap(impl.strides[attributes.dim], impl.strides[attributes.other_dim]);
  } else if (call.op.kind == Kind::Slice) {
    impl.offset += attributes.begin * impl.strides[attributes.dim];
  }
  impl.type = std::move(type);
  return view;
}

}  // namespace edgefuse::detail
