// The public pointwise ops: type promotion in front of the primitives.

#include <algorithm>
#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace {

using detail::ScalarFn;
using detail::TypeFamily;
using detail::prim::pointwise;
using OperandList = std::initializer_list<Operand>;

#define EDGEFUSE_FAMILY(Id, name, arity, family) TypeFamily::family,
constexpr TypeFamily kFamilies[] = {EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_FAMILY)};
#undef EDGEFUSE_FAMILY

// The narrowest type that can stand for a number.
DType least_type(const Operand& operand) {
  if (!operand.is_whole) return DType::Float32;
  return std::abs(operand.number) > INT32_MAX ? DType::Int64 : DType::Int32;
}

DType common_type(ScalarFn function, OperandList operands) {
  DType dtype = DType::Bool;
  for (const Operand& operand : operands) {
    if (!operand.is_number) dtype = promote_types(dtype, operand.tensor.dtype());
  }
  // A number never widens a floating-point tensor.
  for (const Operand& operand : operands) {
    if (operand.is_number && !is_floating(dtype)) dtype = promote_types(dtype, least_type(operand));
  }
  const TypeFamily family = kFamilies[static_cast<size_t>(function)];
  if (family == TypeFamily::Bools && dtype != DType::Bool) {
    fail("{}: needs bool tensors, not {}", pointwise(function).name, to_string(dtype));
  }
  if (family == TypeFamily::Floats) return is_floating(dtype) ? dtype : DType::Float32;
  return family == TypeFamily::Numbers ? std::max(dtype, DType::Int32) : dtype;
}

// `inputs` may already hold operands that take no part in promotion.
Tensor promote_and_apply(ScalarFn function, OperandList operands, detail::Inputs inputs = {}) {
  const DType dtype = common_type(function, operands);
  Device device = inputs.empty() ? Device::cpu() : inputs.front().device();
  for (const Operand& operand : operands) {
    if (!operand.is_number) device = operand.tensor.device();
  }
  for (const Operand& operand : operands) {
    inputs.push_back(operand.is_number ? detail::literal(operand.number, dtype, device)
                                       : operand.tensor.to(dtype));
    if (operand.rest != 0) inputs.back() = inputs.back() + operand.rest;
  }
  return detail::apply(pointwise(function), inputs);
}

template <ScalarFn kFunction, class... Args>
Tensor call(const Args&... operands) {
  return promote_and_apply(kFunction, {operands...});
}

}  // namespace

using enum ScalarFn;

Tensor operator-(const Tensor& x) { return call<Neg>(x); }
Tensor operator+(const Operand& a, const Operand& b) { return call<Add>(a, b); }
Tensor operator-(const Operand& a, const Operand& b) { return call<Sub>(a, b); }
Tensor operator*(const Operand& a, const Operand& b) { return call<Mul>(a, b); }
Tensor operator/(const Operand& a, const Operand& b) { return call<Div>(a, b); }
Tensor pow(const Operand& base, const Operand& exponent) { return call<Pow>(base, exponent); }
Tensor maximum(const Operand& a, const Operand& b) { return call<Maximum>(a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return call<Minimum>(a, b); }

Tensor operator<(const Operand& a, const Operand& b) { return call<Less>(a, b); }
Tensor operator<=(const Operand& a, const Operand& b) { return call<LessEqual>(a, b); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor eq(const Operand& a, const Operand& b) { return call<Equal>(a, b); }
Tensor ne(const Operand& a, const Operand& b) { return !eq(a, b); }
Tensor operator!(const Tensor& x) { return call<Not>(x); }
Tensor operator&(const Tensor& a, const Tensor& b) { return call<And>(a, b); }
Tensor operator|(const Tensor& a, const Tensor& b) { return call<Or>(a, b); }

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  if (condition.dtype() != DType::Bool) {
    fail("where: the condition must be bool, not {}", to_string(condition.dtype()));
  }
  return promote_and_apply(Where, {if_true, if_false}, {condition});
}

Tensor abs(const Tensor& x) { return call<Abs>(x); }
Tensor exp(const Tensor& x) { return call<Exp>(x); }
Tensor expm1(const Tensor& x) { return call<Expm1>(x); }
Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? call<Floor>(x) : x.clone(); }
Tensor round(const Tensor& x) { return is_floating(x.dtype()) ? call<Round>(x) : x.clone(); }
Tensor ceil(const Tensor& x) { return -floor(-x); }
Tensor acos(const Tensor& x) { return call<Acos>(x); }
Tensor atan2(const Operand& y, const Operand& x) { return call<Atan2>(y, x); }
Tensor rsqrt(const Tensor& x) { return 1 / sqrt(x); }
Tensor log(const Tensor& x) { return call<Log>(x); }
Tensor log1p(const Tensor& x) { return call<Log1p>(x); }
Tensor erf(const Tensor& x) { return call<Erf>(x); }
Tensor sqrt(const Tensor& x) { return call<Sqrt>(x); }
Tensor sin(const Tensor& x) { return call<Sin>(x); }
Tensor cos(const Tensor& x) { return call<Cos>(x); }
Tensor tanh(const Tensor& x) { return call<Tanh>(x); }
Tensor sigmoid(const Tensor& x) { return call<Sigmoid>(x); }
Tensor relu(const Tensor& x) { return maximum(x, 0); }

Tensor remainder(const Operand& a, const Operand& b) {
  if (!is_floating(common_type(Remainder, {a, b}))) {
    constexpr const char* kMessage = "remainder: an integer is divided by 0";
    if (b.is_number && b.number == 0) fail("{}", kMessage);
    if (!b.is_number) require(ne(b.tensor.flatten(), 0), b.tensor.flatten(), kMessage);
  }
  return call<Remainder>(a, b);
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  return call<LeakyRelu>(x, negative_slope);
}

Tensor elu(const Tensor& x, double alpha) {
  // The gradient reads the sign of the input off the result.
  if (alpha < 0) fail("elu: alpha must not be negative, and is {}", alpha);
  return call<Elu>(x, alpha);
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  return detail::apply(pointwise(Cast), {*this}, {.dtype = dtype});
}

Tensor Tensor::clone() const { return detail::apply(pointwise(Cast), {*this}, {.dtype = dtype()}); }

}  // namespace edgefuse
