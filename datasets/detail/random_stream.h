#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace edgefuse::detail {

/// Random numbers for generators, splits and samplers, from SplitMix64. The standard distributions
/// would give other graphs with each C++ library, and the tensor generator would disturb the user's
/// seed.
class RandomStream {
 public:
  explicit RandomStream(uint64_t seed) : state_(seed) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }
  /// In [0, count).
  int64_t below(int64_t count) { return scale(uniform(), count); }

  /// Two independent standard normal values, by Marsaglia's polar method.
  std::pair<float, float> normal_pair() {
    while (true) {
      const double a = 2 * uniform() - 1;
      const double b = 2 * uniform() - 1;
      const double square = a * a + b * b;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      return {static_cast<float>(a * factor), static_cast<float>(b * factor)};
    }
  }

  /// 0, 1, ..., count - 1 in random order.
  std::vector<int32_t> permutation(int64_t count) {
    std::vector<int32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t last = count - 1; last > 0; --last) std::swap(order[last], order[below(last + 1)]);
    return order;
  }

  /// Maps [0, 1] onto the integers in [0, count).
  static int64_t scale(double fraction, int64_t count) {
    const auto position = static_cast<int64_t>(fraction * static_cast<double>(count));
    return position < count ? position : count - 1;
  }

 private:
  uint64_t next() {
    state_ += 0x9e3779b97f4a7c15U;
    uint64_t bits = state_;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  uint64_t state_;
};

}  // namespace edgefuse::detail
