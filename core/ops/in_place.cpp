#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/in_place.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse {
namespace {

Tensor fitting(const Tensor& x, Tensor result) {
  if (detail::dims_of(result) != detail::dims_of(x) ||
      is_floating(result.dtype()) != is_floating(x.dtype()))
    fail("+= and its kin cannot store {} in {}", to_string(detail::type_of(result)),
         to_string(detail::type_of(x)));
  return result;
}

}  // namespace

void detail::update(Tensor& x, Arithmetic op, const Operand& y) {
  const bool is_shared = x.handles() - x.impl().handles_on_the_tape > 1;
  const Tensor result = fitting(x, op(x, y));
  if (!result.requires_grad()) return x.assign(result);
  if (x.requires_grad() && !x.impl().producer && !is_traced(x))
    fail(
        "+= and its kin cannot change a leaf that requires a gradient, such as a parameter, "
        "outside NoGrad");
  // Else the other handle would see the change under NoGrad, and miss it in training.
  if (is_shared)
    fail(
        "+= and its kin cannot give a history to a tensor that another variable also holds: write "
        "x = x + y");
  x = result.to(x.dtype());
}

void detail::update(const Tensor& x, Arithmetic op, const Operand& y) {
  x.assign(fitting(x, op(x, y)));
}

void detail::update(const Tensor&& x, Arithmetic op, const Operand& y) {
  const Tensor result = fitting(x, op(x, y));
  static_cast<const Tensor&&>(x).assign(result);
}

}  // namespace edgefuse
