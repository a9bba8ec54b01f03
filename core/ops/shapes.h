#pragma once

#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

inline Tensor permute(const Tensor& x, const Shape& order) { return x.permute(order); }

/// Views of `size` positions each; the last may have fewer.
std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t dim = 0);
/// Views of these sizes, which must add up to the whole.
std::vector<Tensor> split(const Tensor& x, const Shape& sizes, int64_t dim = 0);
/// The same. Without it, one size in braces would be taken for a number.
inline std::vector<Tensor> split(const Tensor& x, std::initializer_list<int64_t> sizes,
                                 int64_t dim = 0) {
  return split(x, Shape(sizes), dim);
}
/// At most `chunks` views of equal size; the last may be smaller.
std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t dim = 0);

}  // namespace edgefuse
