
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

// With `wraps`, negative positions count from the end.
Tensor checked(const char* op, const Tensor& index, const Size& size, bool wraps) {
  const Operand limit = detail::row_count(size);
  const Tensor from_start = wraps ? where(index < 0, index + limit, index) : index;
  require(
      ((from_start >= 0) & (from_start < limit)).flatten(), index.flatten(),
      fmt::format("{}: the index at position {{position}} is {{value}}, outside a dimension of {}",
                  op, limit.is_number ? to_string(size) : "rows"));
  return from_start;
}

}  // namespace

Tensor mask_to_index(const Tensor& mask) {
  if (mask.dtype() != DType::Bool || mask.dim() != 1)
    fail("mask_to_index: expected a bool vector, but got {} of shape {}", to_string(mask.dtype()),
         to_string(detail::dims_of(mask)));
  return detail::marked_rows(mask).to(DType::Int64);
}

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  dim = detail::resolve_dim("gather", dim, x.dim());
  const detail::Dims &shape = detail::dims_of(x), &picks = detail::dims_of(index);
  bool fits = is_integer(index.dtype()) && picks.size() == shape.size();
  for (int64_t other = 0; fits && other < x.dim(); ++other)
    fits = other == dim || picks[other].varies() || shape[other].varies() ||
           picks[other].fixed() <= shape[other].fixed();
  if (!fits)
    fail("gather: along dimension {} of {}, the index cannot be {}", dim, to_string(shape),
         to_string(detail::type_of(index)));
  Tensor place = zeros({}, {DType::Int64, x.device()});
  for (int64_t other = 0; other < x.dim(); ++other)
    place = place * detail::row_count(shape[other]) +
            (other == dim ? checked("gather", index, shape[dim], false)
                          : detail::positions_along(index, other));
  return detail::reshaped(x.flatten().rows(place.flatten()), picks);
}

Tensor index_put(const Tensor& x, const std::vector<Tensor>& indices, const Operand& values,
                 bool accumulate) {
  const detail::Dims& shape = detail::dims_of(x);
  const int64_t count = std::ssize(indices);
  if (count < 1 || count > x.dim())
    fail("index_put: {} indices do not suit the shape {}", count, to_string(shape));
  Tensor place = zeros({1}, {DType::Int64, x.device()});
  for (int64_t dim = 0; dim < count; ++dim) {
    const Tensor& index = indices[dim];
    const bool is_a_mask = index.dtype() == DType::Bool;
    if (index.dim() != 1 || is_floating(index.dtype()) ||
        (is_a_mask && !detail::same_size(detail::rows_of(index), shape[dim])))
      fail("index_put: the index of dimension {} of {} cannot be {}", dim, to_string(shape),
           to_string(detail::type_of(index)));
    place = place * detail::row_count(shape[dim]) +
            (is_a_mask ? mask_to_index(index) : checked("index_put", index, shape[dim], true));
  }
  const Relation to(place, shape.extent(0, count), "index_put: the index at position {position}");
  const detail::Dims row(shape.begin() + count - 1, shape.end());
  const Tensor given =
      values.is_number ? (zeros({}, like(x)) + values).to(x.dtype()) : values.tensor.to(x.dtype());
  const Tensor rows = detail::expanded(given, row.with_rows(detail::rows_of(place)));
  if (accumulate) return (x + detail::reshaped(segment_sum(rows, to), shape)).to(x.dtype());
  const Tensor numbers = detail::positions_along(rows, 0) + 1, last = segment_max(numbers, to);
  const Tensor written = segment_sum(where(eq(numbers, gather(last, to)), rows, 0), to);
  const Tensor old = detail::reshaped(x, detail::dims_of(written));
  return detail::reshaped(where(last > 0, written, old).to(x.dtype()), shape);
}

DenseBatch to_dense_batch(const Tensor& x, const Membership& batch, double fill_value,
                          std::optional<int64_t> max_num_nodes) {
  const Relation graphs = batch.relation(x);
  const Tensor sizes = degree(graphs, DType::Int64);
  if (!max_num_nodes) {
    detail::refuse_while_tracing("to_dense_batch with no max_num_nodes", "give that number");
    max_num_nodes = sizes.numel() > 0 ? sizes.max().item<int64_t>() : 0;
  }
  const int64_t most = *max_num_nodes;
  detail::Dims shape = detail::dims_of(x).with_rows(most);
  shape.insert(shape.begin(), graphs.segment_rows());
  const Tensor mask = arange(most, x.device()) < sizes.unsqueeze(1);
  if (most == 0) return {detail::filled(shape, fill_value, like(x)), mask};
  const Tensor order = detail::csr_of(graphs.index(), graphs.segment_rows()).permutation;
  const Tensor rank = scatter(detail::positions_along(order, 0), order, num_rows(x)) -
                      gather(cumsum(sizes, 0) - sizes, graphs);
  const auto column = [&](const Tensor& flags, int64_t dims) {
    detail::Dims padded = detail::dims_of(flags);
    padded.resize(dims, 1);
    return detail::reshaped(flags, padded);
  };
  const Tensor slot = graphs.index().to(DType::Int64) * most + minimum(rank, most - 1);
  const Tensor dense =
      scatter(where(column(rank < most, x.dim()), x, 0), slot, graphs.segment_rows() * most);
  return {masked_fill(detail::reshaped(dense.to(x.dtype()), shape), !column(mask, x.dim() + 1),
                      fill_value),
          mask};
}

}  // namespace edgefuse
