#include <edgefuse/core/fail.h>
#include <edgefuse/layers/checks.h>

namespace edgefuse::detail {

int64_t at_least(int64_t minimum, int64_t value, std::string_view what) {
  if (value < minimum) fail("{} must be at least {}, not {}", what, minimum, value);
  return value;
}

double probability(double value, std::string_view what) {
  if (value >= 0 && value <= 1) return value;
  fail("{} must be between 0 and 1, not {}", what, value);
}

}  // namespace edgefuse::detail
