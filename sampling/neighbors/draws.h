#pragma once

#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/sampling/neighbors/job.h>

namespace edgefuse::detail::neighbors {

/// Chooses among one node's in-edges, with no memory but its result.
class Draws {
 public:
  /// A fan-out of -1 takes all.
  EF_INLINE Draws(const Whole& whole, int32_t node, int64_t fanout, bool replace)
      : totals_(whole.totals),
        first_(whole.starts[node]),
        degree_(whole.starts[node + 1] - first_),
        replaces_(replace && fanout >= 0 && degree_ > 0),
        count_(replaces_ || (fanout >= 0 && fanout < degree_) ? static_cast<int32_t>(fanout)
                                                              : degree_) {}

  EF_INLINE int32_t count() const { return count_; }

  /// Writes count() places, which depend on `key` alone.
  EF_INLINE void choose(uint64_t key, int32_t* places) {
    constexpr int32_t kMostSearched = 64;
    state_ = key;
    if (replaces_) {
      with_replacement(places);
    } else if (count_ == degree_) {
      for (int32_t i = 0; i < count_; ++i) places[i] = first_ + i;
    } else if (totals_ != nullptr) {
      by_weight(places);
    } else {
      count_ <= kMostSearched ? few(places) : many(places);
    }
  }

 private:
  EF_INLINE int64_t below(int64_t limit) {
    const auto wide = static_cast<__uint128_t>(math::random_key(++state_));
    return static_cast<int64_t>(wide * static_cast<uint64_t>(limit) >> 64U);
  }

  EF_INLINE int64_t total_before(int32_t place) const {
    return place == first_ ? 0 : totals_[place - 1];
  }
  EF_INLINE int64_t weight(int32_t place) const { return totals_[place] - total_before(place); }

  EF_INLINE int32_t place_of(int64_t point) const {
    int32_t low = first_;
    for (int32_t high = first_ + degree_ - 1; low < high;) {
      const int32_t middle = low + (high - low) / 2;
      if (totals_[middle] > point) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  EF_INLINE void with_replacement(int32_t* places) {
    for (int32_t i = 0; i < count_; ++i) {
      places[i] = totals_ != nullptr ? place_of(below(total_before(first_ + degree_)))
                                     : first_ + static_cast<int32_t>(below(degree_));
    }
  }

  // Floyd's method touches only what it draws, but must search that.
  EF_INLINE void few(int32_t* places) {
    for (int32_t i = 0; i < count_; ++i) {
      const int32_t last = degree_ - count_ + i;
      const int32_t place = first_ + static_cast<int32_t>(below(last + 1));
      bool taken = false;
      for (int32_t earlier = 0; earlier < i; ++earlier) taken = taken || places[earlier] == place;
      places[i] = taken ? first_ + last : place;
    }
  }

  // Knuth's selection sampling.
  EF_INLINE void many(int32_t* places) {
    for (int32_t i = 0, taken = 0; taken < count_; ++i) {
      if (below(degree_ - i) < count_ - taken) places[taken++] = first_ + i;
    }
  }

  // A point in the weight that is left steps over the edges drawn so far, which stay sorted.
  EF_INLINE void by_weight(int32_t* places) {
    int64_t left = total_before(first_ + degree_);
    for (int32_t i = 0; i < count_; ++i) {
      int64_t point = below(left);
      int32_t passed = 0;
      for (; passed < i && total_before(places[passed]) <= point; ++passed)
        point += weight(places[passed]);
      for (int32_t later = i; later > passed; --later) places[later] = places[later - 1];
      places[passed] = place_of(point);
      left -= weight(places[passed]);
    }
  }

  const int64_t* totals_;
  int32_t first_, degree_;
  bool replaces_;
  int32_t count_;
  uint64_t state_ = 0;
};

}  // namespace edgefuse::detail::neighbors
