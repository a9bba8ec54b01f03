#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace edgefuse::fuzz {

/// Seeded choices that are the same with every standard library, which distributions are not.
/// C++ leaves the order of a call's arguments open, so at most one of them may roll.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
  bool percent(int chance) { return below(100) < chance; }

  /// Repeat a choice to make it likelier.
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace edgefuse::fuzz
