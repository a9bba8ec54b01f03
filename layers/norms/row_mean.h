#pragma once

#include <algorithm>

#include <edgefuse/core/ops.h>

namespace edgefuse::detail {

/// x.mean(0); but of no rows, 0 and not NaN.
inline Tensor mean_or_zero(const Tensor& x) {
  const Operand rows = num_rows(x);
  return x.sum(0) / (rows.is_number ? Operand(std::max(rows.number, 1.0)) : maximum(rows, 1));
}

}  // namespace edgefuse::detail
