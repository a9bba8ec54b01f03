#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/datasets/detail/time_cuts.h>

namespace edgefuse::detail {

Tensor parts_by_time(const Tensor& times, const Tensor& counted,
                     const std::array<double, 3>& shares) {
  std::vector<double> sorted = counted.to_vector<double>();
  std::ranges::sort(sorted);
  std::vector<double> ends;  // For each time, how many are no later.
  for (size_t i = 1; i <= sorted.size(); ++i) {
    if (i == sorted.size() || sorted[i] != sorted[i - 1]) ends.push_back(static_cast<double>(i));
  }
  auto parts_left = std::ranges::count_if(shares, [](double share) { return share > 0; });
  if (std::ssize(ends) < parts_left)
    fail(
        "there are only {} different times, too few for a split by time: give a split of your own, "
        "or --time none",
        ends.size());

  std::vector<double> cuts;
  auto next = ends.begin();
  for (double total = 0; const double share : shares) {
    total += share * static_cast<double>(sorted.size());
    if (share > 0) {
      const auto miss = [&](double end) { return std::abs(end - total); };
      next = std::ranges::min_element(next, ends.end() - --parts_left, {}, miss) + 1;
    }
    cuts.push_back(sorted[static_cast<size_t>(next[-1]) - 1]);
  }
  return searchsorted(tensor(cuts).to(times.device()), times);
}

}  // namespace edgefuse::detail
