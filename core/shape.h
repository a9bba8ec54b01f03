#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace edgefuse {

/// Sizes, outermost first. A tensor's first dimension is its rows; the rest are its features.
using Shape = std::vector<int64_t>;

/// The number of elements. Throws if a size is negative or the product overflows.
int64_t numel(const Shape& shape);

/// As in "[2708, 8, 8]".
std::string to_string(const Shape& shape);

}  // namespace edgefuse
