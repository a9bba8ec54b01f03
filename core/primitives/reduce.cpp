// Reduction along one dimension, and the ops composed from it.

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace detail {
namespace {

Tensor reduce(std::string_view op, const Tensor& x, int64_t dim, bool keepdim, Reducer reducer) {
  dim = resolve_dim(op, dim, x.dim());
  if (reducer != Reducer::Sum && is_zero(dims_of(x)[dim])) {
    fail("{}: dimension {} of {} is empty", op, dim, to_string(dims_of(x)));
  }
  const Tensor numbers = x.dtype() == DType::Bool ? x.to(DType::Int64) : x;
  const Tensor result = apply(prim::kReduce, {numbers}, {.dim = dim, .reducer = reducer});
  return keepdim ? result.unsqueeze(dim) : result;
}

// `extreme` is detached. The ties add a term of 0 that shares out the gradient, and so the value
// stays exact.
Tensor shared_by_ties(const Tensor& extreme, const Tensor& x) {
  if (!x.requires_grad()) return extreme;
  const Tensor ties = eq(x, extreme) | ne(x, x);
  const Tensor is_finite = eq(extreme - extreme, 0);
  const Tensor shares =
      where(ties, x - where(is_finite, x.detach(), 0), 0).sum() / maximum(ties.sum(), 1);
  return where(is_finite, extreme, 0) + shares;
}

Tensor by_rows(const Tensor& x) {
  return x.dim() > 1 ? x.detach().flatten(1) : x.detach().flatten().unsqueeze(1);
}

TensorType infer_reduce(const Call& call) {
  TensorType type = type_of(call.in[0]);
  type.shape.erase(type.shape.begin() + call.attributes.dim);
  if (gives_position(call.attributes.reducer)) type.dtype = DType::Int64;
  return type;
}

void run_reduce(const Call& call, const Tensor& out) {
  Tensor x = packed(call.in[0]);
  const int64_t dim = call.attributes.dim;
  ReduceArgs args{.reducer = call.attributes.reducer,
                  .dtype = x.dtype(),
                  .outer = extent(x.shape(), 0, dim),
                  .extent = x.shape()[dim],
                  .inner = extent(x.shape(), dim + 1, x.dim())};
  const auto pass = [&](int64_t chunk, int64_t chunks, const Tensor& result) {
    args.chunk = chunk;
    args.chunks = chunks;
    args.in = address(x);
    args.out = address(result);
    backend(out.device()).reduce(args);
  };
  // Chunks give a long reduction with few results enough parallel work.
  while (args.extent > kSumChunk && !gives_position(args.reducer)) {
    const int64_t chunks = ceil_div(args.extent, kSumChunk);
    const Tensor partial = allocate({{args.outer, chunks, args.inner}, x.dtype(), x.device()});
    pass(kSumChunk, chunks, partial);
    x = partial;
    args.extent = chunks;
  }
  pass(args.extent, 1, out);
}

Tensor reduce_gradient(const Backward& b, size_t /*input*/) {
  const int64_t dim = b.attributes.dim;
  const Tensor& x = b.in[0];
  if (b.attributes.reducer == Reducer::Sum) {
    return expanded(b.grad.unsqueeze(dim), dims_of(x));
  }
  const Tensor winner = b.attributes.reducer == Reducer::Max ? x.argmax(dim) : x.argmin(dim);
  return where(eq(positions_along(x, dim), winner.unsqueeze(dim)), b.grad.unsqueeze(dim), 0);
}

// Softmax is unchanged by a shift, so the shift needs no gradient.
Tensor shifted_to_zero(const Tensor& x, int64_t dim) {
  return x - peak_or_zero(x, resolve_dim("softmax", dim, x.dim()));
}

}  // namespace

const Primitive prim::kReduce{.name = "reduce",
                              .kind = Kind::Reduce,
                              .infer = infer_reduce,
                              .run = run_reduce,
                              .gradient = reduce_gradient,
                              .saves = Saves::OperandsOfExtremes};

Tensor peak_or_zero(const Tensor& x, int64_t dim) {
  const Size& count = dims_of(x)[dim];
  if (count.now()) return is_zero(count) ? x.detach().sum(dim, true) : x.detach().max(dim, true);
  const Relation all(filled({count}, 0, {DType::Int32, x.device()}), 1);
  if (dim == 0) return segment_max(x.detach(), all);
  return segment_max(x.detach().transpose(0, dim), all).transpose(0, dim);
}

// Features first and rows last, so that the work within a row can fuse.
Tensor sum_to(Tensor gradient, const Dims& shape) {
  if (dims_of(gradient) == shape) return gradient;
  const int64_t added = gradient.dim() - std::ssize(shape);
  for (int64_t dim = gradient.dim() - 1; dim >= 0; --dim) {
    const bool broadcast = dim < added || shape[dim - added] == 1;
    if (broadcast && dims_of(gradient)[dim] != 1) gradient = gradient.sum(dim);
  }
  return reshaped(gradient, shape);
}

}  // namespace detail

using detail::Reducer;

Tensor Tensor::sum(int64_t dim, bool keepdim) const {
  return detail::reduce("sum", *this, dim, keepdim, Reducer::Sum);
}

Tensor Tensor::max(int64_t dim, bool keepdim) const {
  return detail::reduce("max", *this, dim, keepdim, Reducer::Max);
}

Tensor Tensor::min(int64_t dim, bool keepdim) const {
  return detail::reduce("min", *this, dim, keepdim, Reducer::Min);
}

Tensor Tensor::argmax(int64_t dim, bool keepdim) const {
  return detail::reduce("argmax", *this, dim, keepdim, Reducer::ArgMax);
}

Tensor Tensor::argmin(int64_t dim, bool keepdim) const {
  return detail::reduce("argmin", *this, dim, keepdim, Reducer::ArgMin);
}

Tensor Tensor::max() const {
  return detail::shared_by_ties(detail::by_rows(*this).max(1).max(0), *this);
}

Tensor Tensor::min() const {
  return detail::shared_by_ties(detail::by_rows(*this).min(1).min(0), *this);
}

// Here and below, a 16-bit sum would be rounded, or overflow, before it is used.
Tensor Tensor::sum() const {
  if (is_half(dtype())) return to(DType::Float32).sum().to(dtype());
  return (dim() > 1 ? flatten(1).sum(1) : flatten()).sum(0);
}

Tensor Tensor::mean() const {
  if (is_half(dtype())) return to(DType::Float32).mean().to(dtype());
  return (dim() > 1 ? flatten(1).mean(1) : flatten()).mean(0);
}

Tensor Tensor::mean(int64_t dim, bool keepdim) const {
  if (is_half(dtype())) return to(DType::Float32).mean(dim, keepdim).to(dtype());
  return sum(dim, keepdim) /
         detail::row_count(detail::dims_of(*this)[detail::resolve_dim("mean", dim, this->dim())]);
}

Tensor softmax(const Tensor& x, int64_t dim) {
  if (is_half(x.dtype())) return softmax(x.to(DType::Float32), dim).to(x.dtype());
  const Tensor weights = exp(detail::shifted_to_zero(x, dim));
  return weights / weights.sum(dim).unsqueeze(dim);
}

Tensor log_softmax(const Tensor& x, int64_t dim) {
  if (is_half(x.dtype())) return log_softmax(x.to(DType::Float32), dim).to(x.dtype());
  const Tensor shifted = detail::shifted_to_zero(x, dim);
  return shifted - log(exp(shifted).sum(dim)).unsqueeze(dim);
}

}  // namespace edgefuse
