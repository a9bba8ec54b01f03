#include <edgefuse/core/backend.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives.h>
#include <edgefuse/core/symbolic_rows.h>

namespace edgefuse {
namespace detail {
namespace {

Tensor product(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b) {
  return apply(prim::kMatmul, {a, b}, {.transpose_a = transpose_a, .transpose_b = transpose_b});
}

// An operand is a matrix whose columns are its last dimension. Keeping the others apart, rather
// than reshaping, lets the number of its rows vary.
int64_t side(const Tensor& operand, bool columns) {
  return columns ? operand.shape().back() : extent(operand.shape(), 0, operand.dim() - 1);
}

int64_t inner_size(const Call& call) { return side(call.in[0], !call.attributes.transpose_a); }

TensorType infer_matmul(const Call& call) {
  const Tensor &a = call.in[0], &b = call.in[1];
  const Attributes& flags = call.attributes;
  if (!is_floating(a.dtype()) || a.dtype() != b.dtype() ||
      inner_size(call) != side(b, flags.transpose_b)) {
    fail("matmul: needs [m, k] and [k, n] of one floating-point type, not {} and {}{}",
         to_string(type_of(a)), flags.transpose_b ? "the transpose of " : "",
         to_string(type_of(b)));
  }
  Shape shape = flags.transpose_a ? Shape{side(a, true), 0} : a.shape();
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
  if (input == 0)
    return ta ? product(b.in[1], tb, b.grad, true) : product(b.grad, false, b.in[1], !tb);
  return tb ? product(b.grad, true, b.in[0], ta) : product(b.in[0], !ta, b.grad, false);
}

}  // namespace

MatmulArgs matmul_args(const Call& call, const Tensor& out) {
  return {.dtype = out.dtype(),
          .precision = call.attributes.precision,
          .m = side(out, false),
          .n = side(out, true),
          .k = inner_size(call),
          .transpose_a = call.attributes.transpose_a,
          .transpose_b = call.attributes.transpose_b,
          .a = address(call.in[0]),
          .b = address(call.in[1]),
          .bias = call.in.size() > 2 ? address(call.in[2]) : nullptr,
          .out = address(out),
          .plan = call.attributes.plan};
}

const Primitive prim::kMatmul{.name = "matmul",
                              .kind = Kind::Library,
                              .infer = infer_matmul,
                              .run = run_matmul,
                              .gradient = matmul_gradient,
                              .saves = Saves::Operands};

}  // namespace detail

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.dim() != 2 || b.dim() != 2) {
    fail("matmul: needs two matrices, not {} and {}", to_string(a.shape()), to_string(b.shape()));
  }
  return detail::product(a, false, b, false);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const detail::KeepRowsSymbolic symbolic;
  if (x.dim() == 0 || weight.dim() != 2 || x.shape().back() != weight.shape()[1]) {
    fail("linear: the last size of the input {} must be the second of the weight {}",
         to_string(x.shape()), to_string(weight.shape()));
  }
  if (x.dim() == 1) return linear(x.unsqueeze(0), weight, bias).squeeze(0);
  const Tensor result = detail::product(x, false, weight, true);
  return bias.defined() ? result + bias : result;
}

}  // namespace edgefuse
