#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace {

Tensor divided(const Tensor& squares, const Size& count, bool unbiased) {
  const Tensor terms = zeros({}, like(squares)) + detail::row_count(count);
  return squares / (unbiased ? maximum(terms - 1, 0) : terms);
}

}  // namespace

Tensor detail::root_or_zero(const Tensor& x) {
  const Tensor is_zero = eq(x, 0);
  return where(is_zero, 0, sqrt(where(is_zero, 1, x)));
}

Tensor norm(const Tensor& x, double p) {
  if (is_half(x.dtype())) return norm(x.to(DType::Float32), p).to(x.dtype());
  return p == 2 ? detail::root_or_zero((x * x).sum()) : norm(x.flatten(), p, 0);
}

Tensor norm(const Tensor& x, double p, int64_t dim, bool keepdim) {
  if (is_half(x.dtype())) return norm(x.to(DType::Float32), p, dim, keepdim).to(x.dtype());
  if (!(p > 0)) fail("norm: p must be above 0, not {}", p);
  dim = detail::resolve_dim("norm", dim, x.dim());
  if (p == 2) return detail::root_or_zero((x * x).sum(dim, keepdim));
  if (p == 1) return abs(x).sum(dim, keepdim);
  if (std::isinf(p)) return abs(x).max(dim, keepdim);
  const auto power = [](const Tensor& base, double exponent) {
    return where(eq(base, 0), 0, pow(where(eq(base, 0), 1, base), exponent));
  };
  return power(power(where(x < 0, -x, x), p).sum(dim, keepdim), 1 / p);
}

Tensor normalize(const Tensor& x, double p, int64_t dim, double eps) {
  const Tensor length = norm(x, p, dim, true);
  return where(eq(length, 0), 0, x / where(eq(length, 0), 1, maximum(eps, length)));
}

Tensor var(const Tensor& x, int64_t dim, bool unbiased, bool keepdim) {
  if (is_half(x.dtype())) return var(x.to(DType::Float32), dim, unbiased, keepdim).to(x.dtype());
  dim = detail::resolve_dim("var", dim, x.dim());
  const Tensor centred = x - x.mean(dim, true);
  return divided((centred * centred).sum(dim, keepdim), detail::dims_of(x)[dim], unbiased);
}

Tensor std(const Tensor& x, int64_t dim, bool unbiased, bool keepdim) {
  if (is_half(x.dtype())) return std(x.to(DType::Float32), dim, unbiased, keepdim).to(x.dtype());
  return detail::root_or_zero(var(x, dim, unbiased, keepdim));
}

Tensor logsumexp(const Tensor& x, int64_t dim, bool keepdim) {
  if (is_half(x.dtype())) return logsumexp(x.to(DType::Float32), dim, keepdim).to(x.dtype());
  dim = detail::resolve_dim("logsumexp", dim, x.dim());
  const Tensor peak = detail::peak_or_zero(x, dim), shift = where(isinf(peak), 0, peak);
  const Tensor result = log(exp(x - shift).sum(dim, true)) + shift;
  return keepdim ? result : result.squeeze(dim);
}

Tensor any(const Tensor& x) { return ne(x, 0).sum() > 0; }
Tensor any(const Tensor& x, int64_t dim, bool keepdim) { return ne(x, 0).sum(dim, keepdim) > 0; }
Tensor all(const Tensor& x) { return !any(eq(x, 0)); }
Tensor all(const Tensor& x, int64_t dim, bool keepdim) { return !any(eq(x, 0), dim, keepdim); }

Tensor cumsum(const Tensor& x, int64_t dim) {
  return detail::apply(detail::prim::kScan, {is_floating(x.dtype()) ? x : x.to(DType::Int64)},
                       {.dim = detail::resolve_dim("cumsum", dim, x.dim())});
}

}  // namespace edgefuse
