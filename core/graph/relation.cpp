#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/symbolic_rows.h>

namespace edgefuse {
namespace {

using detail::Reducer;
namespace prim = detail::prim;

void check_rows(std::string_view op, const Tensor& x, int64_t rows, std::string_view meaning) {
  if (x.dim() == 0 || x.shape()[0] != rows) {
    fail("{}: needs {} rows, one for each {}, not the shape {}", op, rows, meaning,
         to_string(x.shape()));
  }
}

Tensor reduce_segments(std::string_view op, const Tensor& x, const Relation& relation,
                       Reducer reducer) {
  const detail::KeepRowsSymbolic symbolic;
  check_rows(op, x, relation.elements(), "edge or element");
  const Tensor numbers = x.dtype() == DType::Bool ? x.to(DType::Int64) : x;
  return detail::apply(prim::kSegment, {numbers, relation.index()},
                       {.segments = relation.segments(), .reducer = reducer});
}

}  // namespace

Relation::Relation(const Tensor& index, int64_t segments, std::string_view subject)
    : segments_(segments) {
  const detail::KeepRowsSymbolic symbolic;
  const std::string_view op = subject.substr(0, subject.find(':'));
  if (index.dim() != 1 || !is_integer(index.dtype())) {
    fail("{}: the index must be a vector of integers, not {}{}", op,
         to_string(detail::type_of(index)),
         index.dtype() == DType::Bool ? "; mask_to_index converts a mask" : "");
  }
  if (segments < 0 || segments >= INT32_MAX || index.numel() >= INT32_MAX) {
    fail("{}: {} indices into {} rows; each count must be in [0, {})", op, index.numel(), segments,
         INT32_MAX);
  }
  if (segments == 0 && index.numel() > 0) fail("{}: there are indices, but no rows to index", op);
  const Operand limit = detail::row_count(segments);
  const Tensor in_range = (index >= 0) & (index < limit);
  require(in_range, index,
          fmt::format("{} is {{value}}, outside the valid range [0, {})", subject,
                      limit.is_number ? std::to_string(segments) : "the number of rows"));
  // The GPU reports a fault later, and until then must not read out of bounds.
  index_ = where(in_range, index, 0).to(DType::Int32);
  if (const auto& storage = index_.impl().storage) storage->read_only = true;
}

int64_t Relation::segments() const { return detail::observed(segments_); }

bool Relation::has_a_row_for_each_segment(const Tensor& x) const {
  const detail::KeepRowsSymbolic symbolic;
  return x.dim() > 0 && x.size(0) == segments_;
}

Tensor gather(const Tensor& x, const Relation& relation) {
  const detail::KeepRowsSymbolic symbolic;
  check_rows("gather", x, relation.segments(), "node or segment");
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
  const detail::KeepRowsSymbolic symbolic;
  const Tensor total = reduce_segments("segment_mean", x, relation, Reducer::Sum);
  Shape column(x.dim(), 1);
  column.front() = relation.elements();
  const Tensor count = segment_sum(ones(column, {DType::Int32, x.device()}), relation);
  return total / maximum(count, 1);
}

Tensor segment_softmax(const Tensor& x, const Relation& relation) {
  const detail::KeepRowsSymbolic symbolic;
  check_rows("segment_softmax", x, relation.elements(), "edge or element");
  if (!is_floating(x.dtype())) {
    fail("segment_softmax: needs floating-point scores, not {}", to_string(x.dtype()));
  }
  return detail::apply(prim::kSegmentSoftmax, {x, relation.index()},
                       {.segments = relation.segments()});
}

Tensor detail::segment_aggregate(const Tensor& x, const Relation& relation,
                                 Aggregation aggregation) {
  if (aggregation == Aggregation::Sum) return segment_sum(x, relation);
  if (aggregation == Aggregation::Mean) return segment_mean(x, relation);
  return aggregation == Aggregation::Max ? segment_max(x, relation) : segment_min(x, relation);
}

Tensor scatter(const Tensor& x, const Tensor& index, int64_t size, Aggregation aggregation) {
  const detail::KeepRowsSymbolic symbolic;
  const Relation relation(index, size, "scatter: the index at position {position}");
  check_rows("scatter", x, relation.elements(), "index");
  return detail::segment_aggregate(x, relation, aggregation);
}

Tensor Tensor::rows(const Tensor& index) const {
  const detail::KeepRowsSymbolic symbolic;
  if (dim() == 0) fail("rows: a scalar has no rows");
  return gather(*this, Relation(index, shape()[0], "rows: the index at position {position}"));
}

}  // namespace edgefuse
