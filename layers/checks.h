#pragma once

#include <cstdint>
#include <string_view>

namespace edgefuse::detail {

// Each returns its value, so that a constructor can check a setting where it first uses it.
// `what` begins the error, as in "GATConv: heads".

int64_t at_least(int64_t minimum, int64_t value, std::string_view what);
double probability(double value, std::string_view what);

}  // namespace edgefuse::detail
