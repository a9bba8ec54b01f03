#pragma once

#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

struct Sorted {
  Tensor values;
  Tensor indices;  ///< int64: where each came from.
};

// Ties keep their order, and NaN counts as the largest.
Tensor argsort(const Tensor& x, int64_t dim = -1, bool descending = false);
Sorted sort(const Tensor& x, int64_t dim = -1, bool descending = false);
/// The first k of that order.
Sorted topk(const Tensor& x, int64_t k, int64_t dim = -1, bool largest = true);

// The same for a vector, segment by segment. The result has the segments in their order.
Tensor segment_argsort(const Tensor& x, const Relation& relation, bool descending = false);
Sorted segment_sort(const Tensor& x, const Relation& relation, bool descending = false);
/// `k` is a number, or one for each segment. A segment with fewer elements gives all.
Sorted segment_topk(const Tensor& x, const Relation& relation, const Operand& k,
                    bool largest = true);

/// For each value, the first place at which it could join the ascending vector; with `right`, the
/// last.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false);

struct Unique {
  Tensor values;   ///< Ascending. No two NaN are the same.
  Tensor inverse;  ///< For each element of x, the position of its value.
  Tensor counts;
};
/// The different elements of x. It has no gradient.
Unique unique(const Tensor& x);

}  // namespace edgefuse
