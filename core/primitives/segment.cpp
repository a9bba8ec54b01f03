// Primitives that move rows along a relation. Gather and segment sum are each other's gradients.

#include <limits>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/primitives/relation_view.h>

namespace edgefuse::detail {
namespace {

Tensor gather_by(const Tensor& x, const Tensor& index) { return apply(prim::kGather, {x, index}); }

Tensor reduce_by(const Tensor& x, const Tensor& index, const Size& segments, Reducer reducer) {
  return apply(prim::kSegment, {x, index}, {.segments = segments, .reducer = reducer});
}

TensorType infer_gather(const Call& call) {
  TensorType type = type_of(call.in[0]);
  type.shape.front() = rows_of(call.in[1]);
  return type;
}

TensorType infer_segment(const Call& call) {
  TensorType type = type_of(call.in[0]);
  type.shape.front() = call.attributes.segments;
  if (gives_position(call.attributes.reducer)) type.dtype = DType::Int64;
  return type;
}

RowArgs row_args(const Tensor& x, const Tensor& out, const RelationView& relation) {
  return {.dtype = x.dtype(),
          .relation = relation,
          .width = row_width(x.shape()),
          .in = address(x),
          .out = address(out)};
}

void run_gather(const Call& call, const Tensor& out) {
  const Tensor x = packed(call.in[0]);
  backend(out.device()).gather(row_args(x, out, index_view(call.in[1], x.shape()[0])));
}

void run_segment(const Call& call, const Tensor& out) {
  const Tensor x = packed(call.in[0]);
  RowArgs args = row_args(x, out, csr_view(call.in[1], out.size(0)));
  args.reducer = call.attributes.reducer;
  backend(out.device()).segment_reduce(args);
}

// The winner is found by position: a recomputed value may round differently, and ties are common.
Tensor segment_gradient(const Backward& b, size_t /*input*/) {
  const Tensor &x = b.in[0], &index = b.in[1];
  Tensor spread = gather_by(b.grad, index);
  if (b.attributes.reducer == Reducer::Sum) return spread;
  const Reducer finder = b.attributes.reducer == Reducer::Max ? Reducer::ArgMax : Reducer::ArgMin;
  const Tensor winner = reduce_by(x, index, b.attributes.segments, finder);
  return where(eq(positions_along(x, 0), gather_by(winner, index)), spread, 0);
}

// Ends in a multiplication, so that the compiler can move the normaliser out of a sum that follows.
Tensor decompose_softmax(const Call& call) {
  const Tensor &scores = call.in[0], &index = call.in[1];
  const Tensor peak = reduce_by(scores, index, call.attributes.segments, Reducer::Max);
  const Tensor shift = where(eq(peak, -std::numeric_limits<double>::infinity()), 0, peak);
  const Tensor weights = exp(scores - gather_by(shift, index));
  const Tensor total = reduce_by(weights, index, call.attributes.segments, Reducer::Sum);
  return weights * gather_by(where(eq(total, 0), 0, 1 / total), index);
}

Tensor softmax_gradient(const Backward& b, size_t /*input*/) {
  const Tensor expected = reduce_by(b.grad * b.out, b.in[1], b.attributes.segments, Reducer::Sum);
  return b.out * (b.grad - gather_by(expected, b.in[1]));
}

}  // namespace

const Primitive prim::kGather{.name = "gather",
                              .kind = Kind::Gather,
                              .infer = infer_gather,
                              .run = run_gather,
                              .gradient = [](const Backward& b, size_t) {
                                return reduce_by(b.grad, b.in[1], rows_of(b.in[0]), Reducer::Sum);
                              }};

const Primitive prim::kSegment{.name = "segment",
                               .kind = Kind::Segment,
                               .infer = infer_segment,
                               .run = run_segment,
                               .gradient = segment_gradient,
                               .saves = Saves::OperandsOfExtremes};

const Primitive prim::kSegmentSoftmax{.name = "segment_softmax",
                                      .kind = Kind::Composite,
                                      .infer = [](const Call& call) { return type_of(call.in[0]); },
                                      .decompose = decompose_softmax,
                                      .gradient = softmax_gradient,
                                      .saves = Saves::Result};

}  // namespace edgefuse::detail
