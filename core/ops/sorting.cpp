#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {

Tensor argsort(const Tensor& x, int64_t dim, bool descending) {
  const Tensor keys = x.dtype() == DType::Bool ? x.to(DType::Int32) : x.detach();
  return detail::apply(detail::prim::kSort, {keys},
                       {.dim = detail::resolve_dim("sort", dim, x.dim()), .reverses = descending})
      .to(DType::Int64);
}

Sorted sort(const Tensor& x, int64_t dim, bool descending) {
  const Tensor order = argsort(x, dim, descending);
  return {gather(x, dim, order), order};
}

Sorted topk(const Tensor& x, int64_t k, int64_t dim, bool largest) {
  dim = detail::resolve_dim("topk", dim, x.dim());
  const Size& size = detail::dims_of(x)[dim];
  if (k < 0 || (!size.varies() && k > size.fixed()))
    fail("topk: k is {}, but dimension {} has {} elements", k, dim, to_string(size));
  const Tensor order = argsort(x, dim, largest);
  const auto first_rows = [&] {
    return gather(order, Relation(arange(k, x.device()), size,
                                  "topk: there are too few rows, as position {position}"));
  };
  const Tensor first = dim == 0 && size.varies() ? first_rows() : order.slice(dim, 0, k);
  return {gather(x, dim, first), first};
}

Tensor segment_argsort(const Tensor& x, const Relation& relation, bool descending) {
  if (x.dim() != 1 || !same_rows(x, relation.index()))
    fail("segment_argsort: needs a vector of {} elements, not the shape {}",
         to_string(detail::rows_of(relation.index())), to_string(detail::dims_of(x)));
  const Tensor order = argsort(x, 0, descending);
  return order.rows(
      detail::csr_of(relation.index().rows(order), relation.segment_rows()).permutation);
}

Sorted segment_sort(const Tensor& x, const Relation& relation, bool descending) {
  const Tensor order = segment_argsort(x, relation, descending);
  return {x.rows(order), order};
}

Sorted segment_topk(const Tensor& x, const Relation& relation, const Operand& k, bool largest) {
  if (k.is_number && (k.number < 0 || k.number != std::floor(k.number)))
    fail("segment_topk: k must be a whole number from 0 on, and is {}", k.number);
  const Tensor order = segment_argsort(x, relation, largest),
               sizes = degree(relation, DType::Int64);
  const Tensor ends = cumsum(sizes, 0) - sizes + (zeros_like(sizes) + k).to(DType::Int64);
  const Tensor first =
      order.rows(detail::positions_along(order, 0) < gather(ends, relation).rows(order));
  return {x.rows(first), first};
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  if (sorted.dim() != 1)
    fail("searchsorted: needs a sorted vector, not the shape {}",
         to_string(detail::dims_of(sorted)));
  const DType dtype = std::max({sorted.dtype(), values.dtype(), DType::Int32});
  return detail::apply(detail::prim::kSearch,
                       {sorted.detach().to(dtype), values.detach().to(dtype)}, {.right = right});
}

Unique unique(const Tensor& x) {
  const auto [sorted, order] = sort(x.detach().flatten());
  const Tensor places = detail::positions_along(order, 0);
  const Tensor is_first = eq(places, 0) | ne(sorted, sorted.rows(maximum(places - 1, 0)));
  const Tensor values = sorted.rows(is_first), numbers = cumsum(is_first, 0) - 1;
  return {values, detail::reshaped(scatter(numbers, order, num_rows(order)), detail::dims_of(x)),
          degree(numbers, num_rows(values), DType::Int64)};
}

}  // namespace edgefuse
