#pragma once

#include <chrono>
#include <vector>

namespace edgefuse {

/// Measures wall-clock time from its construction. It does not wait for a device.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double milliseconds() const { return 1e3 * seconds(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The middle value, or the mean of the middle two. Throws if there is none.
double median(std::vector<double> values);

/// How long each of several calls took.
struct Timings {
  std::vector<double> milliseconds;  ///< In the order of the calls.

  /// Throws if there was no call, as spread_ms() does.
  double median_ms() const { return median(milliseconds); }
  /// The range of the middle half, which a few stray calls do not widen.
  double spread_ms() const;
};

}  // namespace edgefuse
