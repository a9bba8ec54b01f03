#pragma once

#include <string_view>

#include <edgefuse/core/size.h>
#include <edgefuse/core/tensor.h>

namespace edgefuse {

namespace detail {
struct Unchecked;
}

/// A checked, immutable map from elements to segments: edges to their targets, nodes to their
/// graphs. It keeps its CSR, so that sums over it need no atomics.
class Relation {
 public:
  /// Element i belongs to segment index[i], in [0, segments). Errors begin with `subject`, in which
  /// "{position}" stands for the element at fault.
  Relation(const Tensor& index, Size segments,
           std::string_view subject = "Relation: the index at position {position}");

  /// Read-only, int32.
  const Tensor& index() const { return index_; }
  // The rows of a tensor with one for each element, or for each segment.
  int64_t elements() const { return index_.size(0); }
  int64_t segments() const { return segments_.fixed(); }
  // Unlike segments(), these let a compiled function's count vary.
  const Size& segment_rows() const { return segments_; }
  bool has_a_row_for_each_segment(const Tensor& x) const;

 private:
  friend struct detail::Unchecked;
  Relation() = default;
  Tensor index_;
  Size segments_;
};

/// For each element, its segment's row of x: [segments, ...] to [elements, ...].
Tensor gather(const Tensor& x, const Relation& relation);

// [elements, ...] to [segments, ...]. An empty segment gives 0. Among tied extremes the first
// element takes the gradient.
Tensor segment_sum(const Tensor& x, const Relation& relation);
Tensor segment_mean(const Tensor& x, const Relation& relation);
Tensor segment_max(const Tensor& x, const Relation& relation);
Tensor segment_min(const Tensor& x, const Relation& relation);

/// Softmax among the elements of each segment. A segment that holds only -inf gives zeros.
Tensor segment_softmax(const Tensor& x, const Relation& relation);

/// Each row of x [elements, k] times its segment's matrix, of [segments, k, n].
Tensor grouped_matmul(const Tensor& x, const Tensor& matrices, const Relation& relation);

/// How many elements each segment has: degree(graph.targets()) counts each node's in-edges.
Tensor degree(const Relation& relation, DType dtype = DType::Float32);
Tensor degree(const Tensor& index, const Size& num_nodes, DType dtype = DType::Float32);

/// How many rows become one: see segment_sum() and its kin.
enum class Aggregation : uint8_t { Sum, Mean, Max, Min };

/// Reduces row i of x into row index[i] of `size` rows. To use an index twice, keep a Relation.
Tensor scatter(const Tensor& x, const Tensor& index, const Size& size,
               Aggregation aggregation = Aggregation::Sum);

}  // namespace edgefuse
