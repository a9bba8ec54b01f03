#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include <edgefuse/datasets/detail/huge_pages.h>

namespace edgefuse::detail {

/// One number for two nodes, the same in either order. The keys sort as the pairs do.
inline uint64_t pair_key(int64_t a, int64_t b) {
  return (static_cast<uint64_t>(std::min(a, b)) << 32U) | static_cast<uint64_t>(std::max(a, b));
}

/// A hash set of the keys of pairs of different nodes. It is one flat array, so that a caller can
/// prefetch: with millions of pairs, every lookup misses the cache.
class PairSet {
 public:
  explicit PairSet(int64_t capacity = 0)
      : shift_(64 - std::bit_width(static_cast<uint64_t>(capacity + capacity / 2 + 1))) {
    const size_t slots = size_t{1} << (64 - shift_);
    reserve_huge(slots_, slots);
    slots_.resize(slots);
  }

  int64_t size() const { return size_; }
  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[home(key)]); }
  bool contains(uint64_t key) const { return slots_[place(key)] == key; }

  /// Returns whether it is new.
  bool insert(uint64_t key) {
    uint64_t& slot = slots_[place(key)];
    if (slot == key) return false;
    slot = key;
    ++size_;
    return true;
  }

 private:
  static constexpr uint64_t kEmpty = 0;  // The key of a loop.

  size_t home(uint64_t key) const { return (key * 0x9e3779b97f4a7c15U) >> shift_; }

  size_t place(uint64_t key) const {
    size_t at = home(key);
    while (slots_[at] != key && slots_[at] != kEmpty) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  unsigned shift_;
  std::vector<uint64_t> slots_;
  int64_t size_ = 0;
};

}  // namespace edgefuse::detail
