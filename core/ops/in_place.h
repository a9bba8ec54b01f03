#pragma once

#include <concepts>
#include <utility>

#include <edgefuse/core/ops.h>

namespace edgefuse {

namespace detail {
void update(Tensor& x, const Tensor& result);
void update(const Tensor& x, const Tensor& result);
void update(const Tensor&& x, const Tensor& result);

template <class T>
concept AnyTensor = std::same_as<std::remove_cvref_t<T>, Tensor>;
}  // namespace detail

// They write in place, as assign() does, so that other handles and views see the change. But where
// the result has a history, only the variable on the left takes it, as in x = x + y.
template <detail::AnyTensor T>
void operator+=(T&& x, const Operand& y) {
  const Tensor result = x + y;
  detail::update(std::forward<T>(x), result);
}

template <detail::AnyTensor T>
void operator-=(T&& x, const Operand& y) {
  const Tensor result = x - y;
  detail::update(std::forward<T>(x), result);
}

template <detail::AnyTensor T>
void operator*=(T&& x, const Operand& y) {
  const Tensor result = x * y;
  detail::update(std::forward<T>(x), result);
}

template <detail::AnyTensor T>
void operator/=(T&& x, const Operand& y) {
  const Tensor result = x / y;
  detail::update(std::forward<T>(x), result);
}

}  // namespace edgefuse
