#pragma once

#include <edgefuse/core/tensor_impl.h>

// Kernels let only a tensor's first dimension vary. So any other is stored with its rows first: its
// varying dimensions, merged into one, and then the others. Each kind keeps its order.
namespace edgefuse::detail {

using Order = std::vector<int64_t>;

/// Whether it is stored as it is.
bool has_rows_first(const Dims& shape);
Dims stored_shape(const Dims& shape);
/// The dimensions of `shape`, in the order in which they are stored.
Order stored_order(const Dims& shape);
/// Where a dimension that does not vary lies in the stored shape.
int64_t stored_dim(const Dims& shape, int64_t dim);

Order inverse_of(const Order& order);

// For a call's own tensors, whose traced shape was `shape`.
Tensor to_stored(const Tensor& x, const Dims& shape);
Tensor from_stored(const Tensor& x, const Dims& shape, std::span<const int64_t> counts);

}  // namespace edgefuse::detail
