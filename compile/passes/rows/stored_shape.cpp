#include <algorithm>
#include <numeric>

#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops/shapes.h>

namespace edgefuse::detail {

bool has_rows_first(const Dims& shape) {
  return shape.empty() || std::none_of(shape.begin() + 1, shape.end(), std::mem_fn(&Size::varies));
}

Dims stored_shape(const Dims& shape) {
  if (!shape.varies()) return shape;
  Dims stored{1};
  for (const Size& size : shape) {
    if (size.varies()) stored.front() = stored.front() * size;
    if (!size.varies()) stored.push_back(size);
  }
  return stored;
}

Order stored_order(const Dims& shape) {
  Order order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int64_t dim) { return shape[dim].varies(); });
  return order;
}

int64_t stored_dim(const Dims& shape, int64_t dim) {
  return 1 + dim - std::count_if(shape.begin(), shape.begin() + dim, std::mem_fn(&Size::varies));
}

Order inverse_of(const Order& order) {
  Order inverse(order.size());
  for (int64_t dim = 0; dim < std::ssize(order); ++dim) inverse[order[dim]] = dim;
  return inverse;
}

Tensor to_stored(const Tensor& x, const Dims& shape) {
  if (has_rows_first(shape)) return x;
  const NoGrad no_grad;
  const Tensor sorted = permute(x, stored_order(shape));
  Dims merged = stored_shape(shape);
  merged.front() = dims_of(sorted).extent(0, x.dim() - std::ssize(merged) + 1);
  return sorted.reshape(merged.fixed());
}

Tensor from_stored(const Tensor& x, const Dims& shape, std::span<const int64_t> counts) {
  if (has_rows_first(shape)) return x;
  const Order order = stored_order(shape);
  Shape sorted;
  for (const int64_t dim : order) sorted.push_back(shape[dim].at(counts));
  return permute(x.reshape(sorted), inverse_of(order)).clone();
}

}  // namespace edgefuse::detail
