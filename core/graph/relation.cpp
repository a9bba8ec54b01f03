#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace {

using detail::Reducer;
using detail::rows_of;
namespace prim = detail::prim;

void check_rows(std::string_view op, const Tensor& x, const Size& rows, std::string_view meaning) {
  if (x.dim() == 0 || !detail::same_size(rows_of(x), rows)) {
    fail("{}: needs {} rows, one for each {}, not the shape {}", op, to_string(rows), meaning,
         to_string(detail::dims_of(x)));
  }
}

Tensor reduce_segments(std::string_view op, const Tensor& x, const Relation& relation,
                       Reducer reducer) {
  check_rows(op, x, rows_of(relation.index()), "edge or element");
  const Tensor numbers = x.dtype() == DType::Bool ? x.to(DType::Int64) : x;
  return detail::apply(prim::kSegment, {numbers, relation.index()},
                       {.segments = relation.segment_rows(), .reducer = reducer});
}

}  // namespace

Relation::Relation(const Tensor& index, Size segments, std::string_view subject)
    : segments_(std::move(segments)) {
  const std::string_view op = subject.substr(0, subject.find(':'));
  if (index.dim() != 1 || !is_integer(index.dtype())) {
    fail("{}: the index must be a vector of integers, not {}{}", op,
         to_string(detail::type_of(index)),
         index.dtype() == DType::Bool ? "; mask_to_index converts a mask" : "");
  }
  const Size elements = rows_of(index);
  if (segments_.now().value_or(0) < 0 || segments_.now() >= INT32_MAX ||
      elements.now() >= INT32_MAX) {
    fail("{}: {} indices into {} rows; each count must be in [0, {})", op, to_string(elements),
         to_string(segments_), INT32_MAX);
  }
  if (segments_ == 0 && !detail::is_zero(elements))
    fail("{}: there are indices, but no rows to index", op);
  const Operand limit = detail::row_count(segments_);
  const Tensor in_range = (index >= 0) & (index < limit);
  require(in_range, index,
          fmt::format("{} is {{value}}, outside the valid range [0, {})", subject,
                      limit.is_number ? to_string(segments_) : "the number of rows"));
  // The GPU reports a fault later, and until then must not read out of bounds.
  index_ = where(in_range, index, 0).to(DType::Int32);
  if (const auto& storage = index_.impl().storage) storage->read_only = true;
}

bool Relation::has_a_row_for_each_segment(const Tensor& x) const {
  return x.dim() > 0 && detail::same_size(rows_of(x), segments_);
}

Tensor gather(const Tensor& x, const Relation& relation) {
  check_rows("gather", x, relation.segment_rows(), "node or segment");
  return detail::apply(prim::kGather, {x, relation.index()});
}

Tensor segment_sum(const Tensor& x, const Relation& relation) {
  return reduce_segments("segment_sum", x, relation, Reducer::Sum);
}

Tensor segment_max(const Tensor& x, const Relation& relation) {
  return reduce_segments("segment_max", x, relation, Reducer::Max);
}

Tensor segment_min(const Tensor& x, const Relation& relation) {
  return reduce_segments("segment_min", x, relation, Reducer::Min);
}

Tensor segment_mean(const Tensor& x, const Relation& relation) {
  if (is_half(x.dtype())) return segment_mean(x.to(DType::Float32), relation).to(x.dtype());
  const Tensor total = reduce_segments("segment_mean", x, relation, Reducer::Sum);
  const detail::Dims column = detail::Dims(x.dim(), 1).with_rows(rows_of(x));

  const Tensor count = segment_sum(detail::filled(column, 1, {DType::Int32, x.device()}), relation);
  return total / maximum(count, 1);
}

Tensor segment_softmax(const Tensor& x, const Relation& relation) {
  check_rows("segment_softmax", x, rows_of(relation.index()), "edge or element");
  if (!is_floating(x.dtype())) {
    fail("segment_softmax: needs floating-point scores, not {}", to_string(x.dtype()));
  }
  return detail::apply(prim::kSegmentSoftmax, {x, relation.index()},
                       {.segments = relation.segment_rows()});
}

Tensor detail::segment_aggregate(const Tensor& x, const Relation& relation,
                                 Aggregation aggregation) {
  if (aggregation == Aggregation::Sum) return segment_sum(x, relation);
  if (aggregation == Aggregation::Mean) return segment_mean(x, relation);
  return aggregation == Aggregation::Max ? segment_max(x, relation) : segment_min(x, relation);
}

Tensor scatter(const Tensor& x, const Tensor& index, const Size& size, Aggregation aggregation) {
  const Relation relation(index, size, "scatter: the index at position {position}");
  check_rows("scatter", x, rows_of(relation.index()), "index");
  return detail::segment_aggregate(x, relation, aggregation);
}

Tensor degree(const Relation& relation, DType dtype) {
  return segment_sum(ones_like(relation.index()), relation).to(dtype);
}

Tensor degree(const Tensor& index, const Size& num_nodes, DType dtype) {
  return degree(Relation(index, num_nodes, "degree: the index at position {position}"), dtype);
}

Tensor Tensor::rows(const Tensor& index) const {
  if (dim() == 0) fail("rows: a scalar has no rows");
  if (index.dtype() == DType::Bool) {
    if (index.dim() != 1 || !same_rows(index, *this))
      fail("rows: a mask for {} rows cannot be of shape {}", to_string(rows_of(*this)),
           to_string(detail::dims_of(index)));
    return detail::apply(prim::kGather, {*this, detail::marked_rows(index)});
  }
  return gather(*this, Relation(index, rows_of(*this), "rows: the index at position {position}"));
}

}  // namespace edgefuse
