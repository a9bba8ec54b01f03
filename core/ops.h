#pragma once

#include <cmath>
#include <concepts>
#include <vector>

#include <edgefuse/core/size.h>
#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// A tensor or a number. A number takes the dtype of the tensors beside it, except that a
/// floating-point number makes integers float32. Operands broadcast as in NumPy.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor): converting is the purpose.
  Operand(Tensor value) : tensor(std::move(value)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T value)
      : number(static_cast<double>(value)), is_number(true), is_whole(std::integral<T>) {
    if constexpr (std::integral<T> && sizeof(T) == sizeof(int64_t)) {
      if (std::abs(number) < 0x1p53) return;
      rest = static_cast<int>(value & 0x7ff);
      number = static_cast<double>(value - rest);
    }
  }
  // NOLINTEND(google-explicit-constructor)

  Tensor tensor;
  double number = 0;
  int rest = 0;  ///< The low bits of an integer that `number` cannot hold whole.
  bool is_number = false;
  bool is_whole = false;
};

// Arithmetic, in the later of the operands' dtypes. Bools count as int32.
Tensor operator-(const Tensor& x);
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// True division: integers give float32.
Tensor operator/(const Operand& a, const Operand& b);
/// Always floating-point, like division.
Tensor pow(const Operand& base, const Operand& exponent);
/// With the sign of `b`, as Python's %.
Tensor remainder(const Operand& a, const Operand& b);
/// Both pass NaN on. At a tie, `b` takes the gradient.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);

// Comparisons give bool tensors, element by element.
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor eq(const Operand& a, const Operand& b);
Tensor ne(const Operand& a, const Operand& b);
// Logic, on bool tensors.
Tensor operator!(const Tensor& x);
Tensor operator&(const Tensor& a, const Tensor& b);
Tensor operator|(const Tensor& a, const Tensor& b);
/// Both sides are computed, so a NaN in the gradient of the unused one still gets through.
Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);

// Element by element. Integers give float32, except in abs, relu and those that round.
Tensor abs(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// A half goes to the even number.
Tensor round(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan2(const Operand& y, const Operand& x);
Tensor rsqrt(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor relu(const Tensor& x);
/// x if it is positive, else negative_slope · x.
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
/// x if it is positive, else alpha · (exp(x) − 1).
Tensor elu(const Tensor& x, double alpha = 1.0);

// Both subtract the maximum first, so large values do not overflow.
Tensor softmax(const Tensor& x, int64_t dim);
Tensor log_softmax(const Tensor& x, int64_t dim);
/// Joins them along `dim`, in the latest of their dtypes. All other sizes must agree.
Tensor cat(const std::vector<Tensor>& parts, int64_t dim = 0);
/// Joins them along a new dimension.
Tensor stack(const std::vector<Tensor>& parts, int64_t dim = 0);

/// Whether both have rows, and as many. Unlike size(0), it lets a compiled function's counts vary.
bool same_rows(const Tensor& a, const Tensor& b);

/// Serves as an operand, and as the size of a Graph, a Membership, a Relation or scatter().
struct RowCount : Operand {
  operator Size() const { return size; }  // NOLINT(google-explicit-constructor)
  Size size;
};
/// size(0), in a form that lets a compiled function's count vary.
RowCount num_rows(const Tensor& x);

/// [..., m, k] times [..., k, n], whose leading sizes broadcast. Either may be a vector [k].
Tensor matmul(const Tensor& a, const Tensor& b);
/// x times the transpose of `weight` [outputs, inputs], over the last dimension, plus any bias.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Throws `message` unless the bool vector `holds` is true throughout; it can be compiled.
/// "{position}" in the message stands for the first false position, and "{value}" for the element
/// of `values` there. On the GPU the error is thrown when the host next waits for the device.
void require(const Tensor& holds, const Tensor& values, const std::string& message);

}  // namespace edgefuse
