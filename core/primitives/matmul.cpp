#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace detail {
namespace {

// An operand is a matrix whose columns are its last dimension. Keeping the others apart, rather
// than reshaping, lets the number of its rows vary.
Size side(const Tensor& operand, bool columns) {
  return columns ? dims_of(operand).back() : dims_of(operand).extent(0, operand.dim() - 1);
}

Size inner_size(const Call& call) { return side(call.in[0], !call.attributes.transpose_a); }

TensorType infer_matmul(const Call& call) {
  const Tensor &a = call.in[0], &b = call.in[1];
  const Attributes& flags = call.attributes;
  if (!is_floating(a.dtype()) || a.dtype() != b.dtype() ||
      !same_size(inner_size(call), side(b, flags.transpose_b))) {
    fail("matmul: needs [m, k] and [k, n] of one floating-point type, not {} and {}{}",
         to_string(type_of(a)), flags.transpose_b ? "the transpose of " : "",
         to_string(type_of(b)));
  }
  Dims shape = flags.transpose_a ? Dims{side(a, true), 0} : dims_of(a);
  shape.back() = side(b, !flags.transpose_b);
  return {shape, a.dtype(), a.device()};
}

void run_matmul(const Call& call, const Tensor& out) {
  if (inner_size(call) == 0) {
    copy_into(out, literal(0, out.dtype(), out.device()));
    return;
  }
  Inputs operands;
  for (const Tensor& operand : call.in) operands.push_back(packed(operand));
  backend(out.device()).matmul(matmul_args({call.op, operands, call.attributes}, out));
}

// Each gradient comes out laid out as its operand is stored, so nothing is ever transposed. A bias
// needs none: the compiler adds it after differentiating.
Tensor matmul_gradient(const Backward& b, size_t input) {
  const bool ta = b.attributes.transpose_a;
  const bool tb = b.attributes.transpose_b;
  const auto product = [&](const Tensor& x, bool transpose_x, const Tensor& y, bool transpose_y) {
    return apply(b.op, {x, y}, {.transpose_a = transpose_x, .transpose_b = transpose_y});
  };
  if (input == 0)
    return ta ? product(b.in[1], tb, b.grad, true) : product(b.grad, false, b.in[1], !tb);
  return tb ? product(b.grad, true, b.in[0], ta) : product(b.in[0], !ta, b.grad, false);
}

// A size of each matrix in a batch.
Size batched_side(const Tensor& operand, bool columns) {
  return dims_of(operand)[operand.dim() - (columns ? 1 : 2)];
}

TensorType infer_batched(const Call& call) {
  const Tensor &a = call.in[0], &b = call.in[1];
  const Attributes& flags = call.attributes;
  if (!is_floating(a.dtype()) || a.dtype() != b.dtype() ||
      !std::equal(dims_of(a).begin(), dims_of(a).end() - 2, dims_of(b).begin(), same_size) ||
      !same_size(batched_side(a, !flags.transpose_a), batched_side(b, flags.transpose_b))) {
    fail("matmul: needs [..., m, k] and [..., k, n] of one floating-point type, not {} and {}",
         to_string(type_of(a)), to_string(type_of(b)));
  }
  TensorType type = type_of(a);
  type.shape[a.dim() - 2] = batched_side(a, flags.transpose_a);
  type.shape.back() = batched_side(b, !flags.transpose_b);
  return type;
}

void run_batched(const Call& call, const Tensor& out) {
  const Tensor a = packed(call.in[0]), b = packed(call.in[1]);
  if (a.numel() == 0) {
    copy_into(out, literal(0, out.dtype(), out.device()));
    return;
  }
  MatmulArgs args = matmul_args({call.op, {a, b}, call.attributes}, out);
  args.m = out.size(-2);
  args.k = batched_side(a, !args.transpose_a).fixed();
  args.batches = extent(out.shape(), 0, out.dim() - 2);
  backend(out.device()).matmul(args);
}

TensorType infer_blocks(const Call& call) {
  const Shape a = call.in[0].shape(), b = call.in[1].shape();
  TensorType type = type_of(call.in[0]);
  type.shape = call.attributes.transpose_a
                   ? Dims{a[1], a[2], b[2]}
                   : Dims{a[0], a[1], b[call.attributes.transpose_b ? 1 : 2]};
  return type;
}

void run_blocks(const Call& call, const Tensor& out) {
  const Tensor a = packed(call.in[0]), b = packed(call.in[1]);
  MatmulArgs args = matmul_args({call.op, {a, b}, call.attributes}, out);
  args.m = a.size(args.transpose_a ? 2 : 0);
  args.k = a.size(args.transpose_a ? 0 : 2);
  args.batches = a.size(1);
  args.side_by_side = true;
  backend(out.device()).matmul(args);
}

}  // namespace

MatmulArgs matmul_args(const Call& call, const Tensor& out) {
  return {.dtype = compute_type(out.dtype()),
          .precision = call.attributes.precision,
          .m = side(out, false).fixed(),
          .n = out.size(-1),
          .k = inner_size(call).fixed(),
          .transpose_a = call.attributes.transpose_a,
          .transpose_b = call.attributes.transpose_b,
          .a = address(call.in[0]),
          .b = address(call.in[1]),
          .bias = call.in.size() > 2 ? address(call.in[2]) : nullptr,
          .out = address(out),
          .bf16_operands = is_half(call.in[0].dtype()),
          .bf16_result = is_half(out.dtype()),
          .algorithm = call.attributes.algorithm};
}

const Primitive prim::kMatmul{.name = "matmul",
                              .kind = Kind::Library,
                              .infer = infer_matmul,
                              .run = run_matmul,
                              .gradient = matmul_gradient,
                              .saves = Saves::Operands};

const Primitive prim::kBatchedMatmul{.name = "batched_matmul",
                                     .kind = Kind::Library,
                                     .infer = infer_batched,
                                     .run = run_batched,
                                     .gradient = matmul_gradient,
                                     .saves = Saves::Operands};

const Primitive prim::kBlockMatmul{.name = "block_matmul",
                                   .kind = Kind::Library,
                                   .infer = infer_blocks,
                                   .run = run_blocks,
                                   .gradient = matmul_gradient,
                                   .saves = Saves::Operands};

}  // namespace detail

Tensor matmul(const Tensor& a, const Tensor& b) {
  using detail::Dims, detail::dims_of;
  if (a.dim() == 0 || b.dim() == 0 ||
      !detail::same_size(dims_of(a).back(), dims_of(b)[std::max<int64_t>(b.dim() - 2, 0)]))
    fail("matmul: needs [..., m, k] and [..., k, n], or a vector [k], not {} and {}",
         to_string(detail::type_of(a)), to_string(detail::type_of(b)));
  if (b.dim() == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (a.dim() == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);
  if (b.dim() == 2) return detail::apply(detail::prim::kMatmul, {a, b});
  const auto batch_of = [](const Tensor& x) {
    return Dims(dims_of(x).begin(), dims_of(x).end() - 2);
  };
  const Dims batch = detail::broadcast_shapes("matmul", batch_of(a), batch_of(b));
  const auto repeated = [&](const Tensor& x) {
    Dims shape = batch;
    shape.insert(shape.end(), dims_of(x).end() - 2, dims_of(x).end());
    return detail::expanded(x, shape);
  };
  return detail::apply(detail::prim::kBatchedMatmul, {repeated(a), repeated(b)});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (x.dim() == 0 || weight.dim() != 2 ||
      !detail::same_size(detail::dims_of(x).back(), detail::dims_of(weight)[1])) {
    fail("linear: the last size of the input {} must be the second of the weight {}",
         to_string(detail::dims_of(x)), to_string(detail::dims_of(weight)));
  }
  if (x.dim() == 1) return linear(x.unsqueeze(0), weight, bias).squeeze(0);
  const Tensor result = detail::apply(detail::prim::kMatmul, {x, weight}, {.transpose_b = true});
  return bias.defined() ? result + bias : result;
}

}  // namespace edgefuse
