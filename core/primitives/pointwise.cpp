// The records of the pointwise primitives: one shape rule, one eager kernel, a table of gradients.

#include <array>
#include <numbers>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

TensorType infer_pointwise(const Call& call) {
  TensorType type = type_of(call.in.back());
  for (size_t i = call.in.size() - 1; i-- > 0;) {
    type.shape = broadcast_shapes(call.op.name, dims_of(call.in[i]), type.shape);
  }
  const ScalarFn function = call.op.function;
  if (function == ScalarFn::Cast) type.dtype = call.attributes.dtype;
  if (function == ScalarFn::Less || function == ScalarFn::LessEqual ||
      function == ScalarFn::Equal) {
    type.dtype = DType::Bool;
  }
  return type;
}

struct Rule {
  ScalarFn function;
  Saves saves;
  Tensor (*gradient)(const Backward&, size_t);
};

Tensor route(const Tensor& to_first, const Tensor& grad, bool first) {
  return first ? where(to_first, grad, 0) : where(to_first, 0, grad);
}

// The guards keep 0^0 and 0^y from giving NaN.
Tensor pow_gradient(const Backward& b, size_t i) {
  const Tensor &base = b.in[0], &exponent = b.in[1];
  if (i == 0) return b.grad * exponent * pow(base, where(eq(exponent, 0), 1, exponent) - 1);
  return b.grad * pow(base, exponent) * log(where(eq(base, 0), 1, base));
}

// It is 0 at the origin.
Tensor atan2_gradient(const Backward& b, size_t i) {
  const Tensor square = b.in[0] * b.in[0] + b.in[1] * b.in[1];
  return b.grad * (i == 0 ? b.in[1] : -b.in[0]) / where(eq(square, 0), 1, square);
}

using B = const Backward&;
using enum ScalarFn;
using enum Saves;

// clang-format off
constexpr Rule kRules[] = {
    {Neg, Nothing, [](B b, size_t) { return -b.grad; }},
    {Abs, Operands, [](B b, size_t) { return where(b.in[0] < 0, -b.grad, route(b.in[0] > 0, b.grad, true)); }},
    {Add, Nothing, [](B b, size_t) { return b.grad; }},
    {Sub, Nothing, [](B b, size_t i) { return i == 0 ? b.grad : -b.grad; }},
    {Mul, Operands, [](B b, size_t i) { return b.grad * b.in[1 - i]; }},
    {Div, Operands, [](B b, size_t i) { return (i == 0 ? b.grad : -b.grad * (b.in[0] / b.in[1])) / b.in[1]; }},
    {Pow, Operands, pow_gradient},
    {Maximum, Operands, [](B b, size_t i) { return route(b.in[0] > b.in[1], b.grad, i == 0); }},
    {Minimum, Operands, [](B b, size_t i) { return route(b.in[0] < b.in[1], b.grad, i == 0); }},
    {Where, Nothing, [](B b, size_t i) { return route(b.in[0], b.grad, i == 1); }},
    {Exp, Result, [](B b, size_t) { return b.grad * b.out; }},
    {Expm1, Result, [](B b, size_t) { return b.grad * (b.out + 1); }},
    {Floor, Nothing, [](B b, size_t) { return full_like(b.grad, 0); }},
    {Round, Nothing, [](B b, size_t) { return full_like(b.grad, 0); }},
    {Remainder, Everything, [](B b, size_t i) { return i == 0 ? b.grad : b.grad * round((b.out - b.in[0]) / b.in[1]); }},
    {Acos, Operands, [](B b, size_t) { return -b.grad / sqrt(1 - b.in[0] * b.in[0]); }},
    {Atan2, Operands, atan2_gradient},
    {Log, Operands, [](B b, size_t) { return b.grad / b.in[0]; }},
    {Log1p, Operands, [](B b, size_t) { return b.grad / (1 + b.in[0]); }},
    {Erf, Operands, [](B b, size_t) { return b.grad * (2 * std::numbers::inv_sqrtpi * exp(-b.in[0] * b.in[0])); }},
    {Sqrt, Result, [](B b, size_t) { return b.grad / (2 * b.out); }},
    {Sin, Operands, [](B b, size_t) { return b.grad * cos(b.in[0]); }},
    {Cos, Operands, [](B b, size_t) { return -b.grad * sin(b.in[0]); }},
    {Tanh, Result, [](B b, size_t) { return b.grad * (1 - b.out * b.out); }},
    {Sigmoid, Result, [](B b, size_t) { return b.grad * (b.out * (1 - b.out)); }},
    // The second operand of these two is always a number.
    {LeakyRelu, Operands, [](B b, size_t) { return b.grad * where(b.in[0] > 0, 1, b.in[1]); }},
    {Elu, Result, [](B b, size_t) { return b.grad * where(b.out > 0, 1, b.out + b.in[1]); }},
    {Cast, Nothing, [](B b, size_t) { return b.grad.to(b.in[0].dtype()); }},
};
// clang-format on

constexpr Primitive make_record(ScalarFn function, std::string_view name) {
  Primitive record{.name = name,
                   .kind = Kind::Pointwise,
                   .infer = infer_pointwise,
                   .run = [](const Call& call,
                             const Tensor& out) { run_pointwise(call.op.function, call.in, out); },
                   .function = function};
  for (const Rule& rule : kRules) {
    if (rule.function != function) continue;
    record.gradient = rule.gradient;
    record.saves = rule.saves;
  }
  return record;
}

#define EDGEFUSE_RECORD(Id, name, arity, family) make_record(Id, #name),
constexpr std::array kRecords{EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_RECORD) make_record(Cast, "cast")};
#undef EDGEFUSE_RECORD

}  // namespace

const Primitive& prim::pointwise(ScalarFn function) {
  return kRecords[static_cast<size_t>(function)];
}

}  // namespace edgefuse::detail
