
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/in_place.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse {
namespace {

void check_fits(const Tensor& x, const Tensor& result) {
  if (detail::dims_of(result) != detail::dims_of(x) ||
      is_floating(result.dtype()) != is_floating(x.dtype()))
    fail("+= and its kin cannot store {} in {}", to_string(detail::type_of(result)),
         to_string(detail::type_of(x)));
}

}  // namespace

void detail::update(Tensor& x, const Tensor& result) {
  check_fits(x, result);
  if (result.requires_grad() && x.requires_grad() && !x.impl().producer && !is_traced(x))
    fail(
        "+= and its kin cannot change a leaf that requires a gradient, such as a parameter, "
        "outside NoGrad");
  if (result.requires_grad()) {
    x = result.to(x.dtype());
  } else {
    x.assign(result);
  }
}

void detail::update(const Tensor& x, const Tensor& result) {
  check_fits(x, result);
  x.assign(result);
}

void detail::update(const Tensor&& x, const Tensor& result) {
  check_fits(x, result);
  static_cast<const Tensor&&>(x).assign(result);
}

}  // namespace edgefuse
