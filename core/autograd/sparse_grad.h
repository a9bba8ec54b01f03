#pragma once

#include <functional>

#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

// The gradient of a large table of which a step reads few rows. Those rows are a leaf of their own,
// and backward() hands their gradient to the table. So neither the tape nor a trace knows of it.

/// Some rows of a table, which may repeat, and a gradient for each. Undefined if there is none.
struct SparseGrad {
  Tensor rows, values;
};

struct Lookup {
  Tensor table, rows;
};

/// Lets lookup() read a leaf. It cannot be traced.
void allow_sparse_grad(const Tensor& table);
/// gather(), with a sparse gradient.
Tensor lookup(const Tensor& table, const Relation& rows);

/// A leaf has a sparse gradient or a dense one, and never both. Tensor::grad() makes a dense copy
/// of the first, so these spare that.
SparseGrad sparse_grad(const Tensor& leaf);
bool has_grad(const Tensor& leaf);
void set_sparse_grad(const Tensor& table, const SparseGrad& gradient);
/// What backward() does with the gradient by any leaf.
void add_grad(const Tensor& leaf, const Tensor& gradient);

/// The gradient that a leaf has by itself, in the thread's trace if there is one.
Tensor own_grad(const Tensor& leaf);
void set_own_grad(const Tensor& leaf, const Tensor& gradient);

Tensor to_dense(const SparseGrad& gradient, const Tensor& table);
/// With the rows in order, and each one's sum in its first entry. Its other entries are zeros.
SparseGrad coalesced(const SparseGrad& gradient);

/// Has `update` write to a parameter, which is the first of `tensors`, and to its state. If the
/// gradient is sparse, it gets only those rows of each.
void update_from_grad(
    const std::vector<Tensor>& tensors,
    const std::function<void(const std::vector<Tensor>&, const Tensor& gradient)>& update);

}  // namespace edgefuse::detail
