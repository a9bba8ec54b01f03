#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/train/time_calls.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {

double median(std::vector<double> values) {
  if (values.empty()) fail("median: there are no values");
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double Timings::spread_ms() const {
  std::vector<double> sorted = milliseconds;
  std::ranges::sort(sorted);
  const auto half = (std::ssize(sorted) + 1) / 2;
  return median({sorted.end() - half, sorted.end()}) -
         median({sorted.begin(), sorted.begin() + half});
}

Timings detail::time_calls(int64_t calls, double seconds, const std::function<void()>& call,
                           const std::function<void()>& prepare) {
  Timings timings;
  const Stopwatch budget;
  while (std::ssize(timings.milliseconds) < calls || budget.seconds() < seconds) {
    if (prepare) prepare();
    const Stopwatch stopwatch;
    call();
    timings.milliseconds.push_back(stopwatch.milliseconds());
  }
  return timings;
}

}  // namespace edgefuse
