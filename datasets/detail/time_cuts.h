#pragma once

#include <array>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// Cuts time so that `counted` falls as nearly as it can into these shares. For each of `times`,
/// gives its part from 0, or 3 if it is later than all three.
Tensor parts_by_time(const Tensor& times, const Tensor& counted,
                     const std::array<double, 3>& shares);

}  // namespace edgefuse::detail
