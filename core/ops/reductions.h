#pragma once

#include <concepts>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

// As the methods of the same names.
inline Tensor sum(const Tensor& x) { return x.sum(); }
inline Tensor mean(const Tensor& x) { return x.mean(); }
inline Tensor max(const Tensor& x) { return x.max(); }
inline Tensor min(const Tensor& x) { return x.min(); }
inline Tensor sum(const Tensor& x, int64_t dim, bool keepdim = false) {
  return x.sum(dim, keepdim);
}
inline Tensor mean(const Tensor& x, int64_t dim, bool keepdim = false) {
  return x.mean(dim, keepdim);
}
inline Tensor argmax(const Tensor& x, int64_t dim, bool keepdim = false) {
  return x.argmax(dim, keepdim);
}
inline Tensor argmin(const Tensor& x, int64_t dim, bool keepdim = false) {
  return x.argmin(dim, keepdim);
}

/// The p-norm, for p above 0, infinity included. Its gradient at 0 is 0.
Tensor norm(const Tensor& x, double p, int64_t dim, bool keepdim = false);
/// Of all elements.
Tensor norm(const Tensor& x, double p = 2);
/// The Euclidean length along a dimension: an integer in this place is no p.
template <::std::integral Dim, ::std::same_as<bool> Flag = bool>
Tensor norm(const Tensor& x, Dim dim, Flag keepdim = false) {
  return norm(x, 2.0, dim, keepdim);
}
/// x / max(its norm along `dim`, eps). Where that norm is 0, so is the gradient.
Tensor normalize(const Tensor& x, double p = 2, int64_t dim = 1, double eps = 1e-12);
/// Likewise.
template <::std::integral Dim>
Tensor normalize(const Tensor& x, Dim dim) {
  return normalize(x, 2.0, dim);
}

// With `unbiased`, they divide by the count less one. Where std is 0, so is its gradient.
Tensor var(const Tensor& x, int64_t dim, bool unbiased = true, bool keepdim = false);
Tensor std(const Tensor& x, int64_t dim, bool unbiased = true, bool keepdim = false);
template <::std::same_as<bool> Flag = bool>
Tensor var(const Tensor& x, Flag unbiased = true) {
  return var(x.flatten(), 0, unbiased);
}
template <::std::same_as<bool> Flag = bool>
Tensor std(const Tensor& x, Flag unbiased = true) {
  return edgefuse::std(x.flatten(), 0, unbiased);
}

/// log(sum(exp(x))), with no overflow.
Tensor logsumexp(const Tensor& x, int64_t dim, bool keepdim = false);

// Whether any element, or each, is other than 0.
Tensor any(const Tensor& x);
Tensor any(const Tensor& x, int64_t dim, bool keepdim = false);
Tensor all(const Tensor& x);
Tensor all(const Tensor& x, int64_t dim, bool keepdim = false);

/// Sums up to and including each position. Integers and bools give int64.
Tensor cumsum(const Tensor& x, int64_t dim);

namespace detail {
/// sqrt(x), but its gradient at 0 is 0, and not infinite.
Tensor root_or_zero(const Tensor& x);
}  // namespace detail

}  // namespace edgefuse
