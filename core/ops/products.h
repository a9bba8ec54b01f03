#pragma once

#include <string_view>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// As in einsum("ni,nj->ij", {a, b}), with PyTorch's rules. Operands are contracted from left to
/// right.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// The cross product along a dimension of size 3.
Tensor cross(const Tensor& a, const Tensor& b, int64_t dim = -1);

}  // namespace edgefuse
