#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {

double median(std::vector<double> values) {
  if (values.empty()) fail("median: there are no values");
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace edgefuse
