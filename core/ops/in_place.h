#pragma once

#include <concepts>
#include <utility>

#include <edgefuse/core/ops.h>

namespace edgefuse {

namespace detail {
using Arithmetic = Tensor (*)(const Operand&, const Operand&);
void update(Tensor& x, Arithmetic op, const Operand& y);
void update(const Tensor& x, Arithmetic op, const Operand& y);
void update(const Tensor&& x, Arithmetic op, const Operand& y);

template <class T>
concept AnyTensor = std::same_as<std::remove_cvref_t<T>, Tensor>;
}  // namespace detail

// They write in place, as assign() does, so that other handles and views see the change. Where the
// result has a history, the variable on the left takes it instead, and must be the only handle.
template <detail::AnyTensor T>
void operator+=(T&& x, const Operand& y) {
  detail::update(std::forward<T>(x), operator+, y);
}

template <detail::AnyTensor T>
void operator-=(T&& x, const Operand& y) {
  detail::update(std::forward<T>(x), operator-, y);
}

template <detail::AnyTensor T>
void operator*=(T&& x, const Operand& y) {
  detail::update(std::forward<T>(x), operator*, y);
}

template <detail::AnyTensor T>
void operator/=(T&& x, const Operand& y) {
  detail::update(std::forward<T>(x), operator/, y);
}

}  // namespace edgefuse
