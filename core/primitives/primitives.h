#pragma once

#include <edgefuse/core/creation.h>
#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitive.h>

/// Every primitive, with its inputs and then the attributes that it reads.
namespace edgefuse::detail::prim {

extern const Primitive kFull;     ///< ; shape, dtype, device, value
extern const Primitive kIota;     ///< ; shape, dtype, device
extern const Primitive kCount;    ///< ; length, device. A size that varies, as an int64 scalar.
extern const Primitive kUniform;  ///< [counter base]; shape, dtype, device, counter
extern const Primitive kDropoutFactor;  ///< The same, and probability.

/// Operands of one dtype, which broadcast. Cast reads dtype.
const Primitive& pointwise(ScalarFn function);

extern const Primitive kDetach;     ///< x
extern const Primitive kReshape;    ///< x; shape
extern const Primitive kExpand;     ///< x; shape
extern const Primitive kTranspose;  ///< x; dim, other_dim
extern const Primitive kSlice;      ///< x; dim, begin, length
extern const Primitive kConcat;     ///< parts; dim

extern const Primitive kReduce;  ///< x; dim, reducer

// An index is a Relation's: int32, in range and never written.
extern const Primitive kGather;          ///< x, index
extern const Primitive kSegment;         ///< x, index; segments, reducer
extern const Primitive kSegmentSoftmax;  ///< x, index; segments
extern const Primitive kAggregate;       ///< x, weight, sources, targets; segments
extern const Primitive kEdgeDot;         ///< x, target values, sources, targets

/// rows, values, a table of floats. The table with those rows replaced; a row of −1 is passed over.
extern const Primitive kPutRows;

extern const Primitive kScan;     ///< x; dim, reverses. See ScanArgs.
extern const Primitive kSort;     ///< keys; dim, reverses. See SortArgs.
extern const Primitive kSearch;   ///< keys, values; right. See SearchArgs.
extern const Primitive kNonzero;  ///< prefix sums; length. See NonzeroArgs.

/// sources, targets; segments (the nodes), length, drops_loops, adds_loops. See LoopArgs.
extern const Primitive kEditLoops;
extern const Primitive kCsr;  ///< index, [sorted targets]; segments. See CsrArgs.
/// row pointers, ranking; segments, length, sets_a_block, edges_a_set. See WalkArgs.
extern const Primitive kPlanWalks;
/// points, cells, [batch]; segments (the graphs), length, radius, most_neighbors, adds_loops,
/// message (the error if they do not fit). See NeighborArgs.
extern const Primitive kNeighbors;
/// In a trace: an op's first result; result, shape, dtype, device. Another result of that op.
extern const Primitive kOtherResult;

extern const Primitive kMatmul;  ///< a, b, [bias]; transpose_a, transpose_b, precision, algorithm
extern const Primitive kBatchedMatmul;  ///< a, b; transpose_a, transpose_b, precision
/// Likewise, by a block-diagonal matrix: a is [rows, blocks, k], and b is [blocks, k, n]. With
/// transpose_a, b is [rows, blocks, n], and the result [blocks, k, n]. Only the compiler makes it.
extern const Primitive kBlockMatmul;
extern const Primitive
    kGroupedMatmul;  ///< x, matrices, index, permutation, row pointers; transpose_b
extern const Primitive kGroupedOuter;  ///< x, y, index, permutation, row pointers
extern const Primitive kTransfer;      ///< x; device
extern const Primitive kCheck;         ///< first bad position, values; message

}  // namespace edgefuse::detail::prim

namespace edgefuse::detail {

/// The shape rule of a primitive whose attributes spell out its type.
TensorType declared_type(const Call& call);

/// Runs a pointwise kernel into `out`, which may be strided. The operands broadcast to it.
void run_pointwise(ScalarFn function, const Inputs& operands, const Tensor& out);

/// Copies, converting and broadcasting, without apply(): nothing is recorded or traced.
void copy_into(const Tensor& out, const Tensor& value);

/// Assigns kPutRows to the table, in time that does not grow with it. No row may come twice.
void put_rows(const Tensor& table, const Tensor& rows, const Tensor& values);

/// `tensor` if it is contiguous, else such a copy of it.
Tensor packed(const Tensor& tensor);

// What the back end needs for these calls, whose operands must be contiguous.
struct MatmulArgs;

MatmulArgs matmul_args(const Call& call, const Tensor& out);

/// The result of a view primitive, sharing its input's data where it can.
Tensor make_view(const Call& call, TensorType type);

/// Sums `gradient` over the dimensions along which a tensor of `shape` was broadcast.
Tensor sum_to(Tensor gradient, const Dims& shape);

// As their public namesakes, for sizes that may vary.
Tensor reshaped(const Tensor& x, Dims shape);
Tensor expanded(const Tensor& x, const Dims& shape);
Tensor sliced(const Tensor& x, int64_t dim, const Size& begin, const Size& length);
Tensor filled(const Dims& shape, double value, TensorOptions options);
Tensor positions(const Size& count, Device device);
/// A number, or for a size that varies an int64 scalar that is read at run time.
Operand row_count(const Size& rows);

/// 0, 1, ... along one dimension of `x`, shaped to broadcast against it.
Tensor positions_along(const Tensor& x, int64_t dim);

/// The detached maximum, with `dim` kept; or 0 if that is empty, as only the device may know.
Tensor peak_or_zero(const Tensor& x, int64_t dim);

/// The positions that a vector of bools marks, as an index for kGather.
Tensor marked_rows(const Tensor& mask);

/// segment_sum(), or whichever of its kin `aggregation` names.
Tensor segment_aggregate(const Tensor& x, const Relation& relation, Aggregation aggregation);

/// The CSR of a relation's index. It is sorted once and kept with the index, unless traced.
Csr csr_of(const Tensor& index, const Size& segments);
enum CsrResult : uint8_t { CsrPermutation, CsrRowPointers, CsrRanking };

/// This thread's generator. Each random op takes the counter's value and adds one.
uint64_t& random_counter();

/// What dropout scales the elements that it keeps by.
constexpr double dropout_scale(double p) { return p < 1 ? 1 / (1 - p) : 0; }

}  // namespace edgefuse::detail
