#pragma once

#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/kernels/sequences.h>
#include <edgefuse/sampling/neighbors/job.h>

namespace edgefuse::detail::neighbors {

/// Which of one relation's edges join a pair of the batch.
struct Hidden {
  EF_INLINE bool any_at(int32_t target) const {
    return of_targets != nullptr && of_targets[target] != kUnreached;
  }

  // A pair is in both ends' lists, so the shorter decides.
  EF_INLINE bool operator()(int32_t source, int32_t target) const {
    for (int32_t a = of_sources[source], b = of_targets[target]; a != kUnreached && b != kUnreached;
         a = next[a], b = next[b]) {
      if (others[a] == target || others[b] == source) return true;
    }
    return false;
  }

  const int32_t* of_sources = nullptr;  ///< Null if none is hidden.
  const int32_t* of_targets = nullptr;
  const int32_t* next = nullptr;
  const int32_t* others = nullptr;
};

/// What one relation lets a hop draw.
struct Rule {
  const int32_t* starts = nullptr;
  const int32_t* sources = nullptr;
  const int64_t* totals = nullptr;
  const double* times = nullptr;
  Hidden hidden;
  bool replace = false, latest = false;
};

/// Chooses among one node's in-edges, with no memory but its result.
class Draws {
 public:
  /// A fan-out of -1 takes all. An `until` of NaN is no limit.
  EF_INLINE Draws(const Rule& rule, int32_t node, int64_t fanout, double until)
      : rule_(rule),
        node_(node),
        first_(rule.starts[node]),
        degree_(rule.starts[node + 1] - first_),
        hides_(rule.hidden.any_at(node)) {
    if (rule.times != nullptr) {
      const auto is_in_time = [&](int64_t i) { return !(rule.times[first_ + i] > until); };
      degree_ = static_cast<int32_t>(bisect(0, degree_, is_in_time));
    }
    const int32_t open = count_visible(fanout < 0 ? degree_ : fanout + 1);
    replaces_ = rule.replace && fanout >= 0 && open > 0;
    takes_all_ = !replaces_ && (fanout < 0 || open <= fanout);
    count_ = takes_all_ ? open : static_cast<int32_t>(fanout);
  }

  EF_INLINE int32_t count() const { return count_; }

  /// Writes count() places, which depend on `key` alone.
  EF_INLINE void choose(uint64_t key, int32_t* places) {
    constexpr int32_t kMostSearched = 64;
    state_ = key;
    if (takes_all_ || rule_.latest) return last_ones(places);
    if (replaces_) {
      for (int32_t i = 0; i < count_; ++i) places[i] = any();
    } else if (rule_.totals != nullptr) {
      by_weight(places);
    } else {
      count_ <= kMostSearched ? few(places) : many(places);
    }
    // To leave a gap would tell the model which nodes are linked to their partners.
    for (int32_t i = 0; hides_ && i < count_; ++i) {
      if (is_hidden(places[i])) places[i] = another(places);
    }
  }

 private:
  EF_INLINE bool is_hidden(int32_t place) const {
    return hides_ && rule_.hidden(rule_.sources[place], node_);
  }

  /// It may stop counting at `enough`.
  EF_INLINE int32_t count_visible(int64_t enough) const {
    if (!hides_) return degree_;
    int32_t found = 0;
    for (int32_t i = 0; i < degree_ && found < enough; ++i) found += is_hidden(first_ + i) ? 0 : 1;
    return found;
  }

  EF_INLINE void last_ones(int32_t* places) const {
    for (int32_t left = count_, place = first_ + degree_ - 1; left > 0; --place) {
      if (!is_hidden(place)) places[--left] = place;
    }
  }

  // Drawing until one suits is quick, unless those that do not have nearly all the weight.
  EF_INLINE int32_t another(const int32_t* places) {
    constexpr int kTries = 32;
    const auto suits = [&](int32_t place) {
      bool taken = false;
      for (int32_t i = 0; !replaces_ && i < count_; ++i) taken = taken || places[i] == place;
      return !taken && !is_hidden(place);
    };
    for (int i = 0; i < kTries; ++i) {
      if (const int32_t place = any(); suits(place)) return place;
    }
    int32_t chosen = first_;
    int64_t total = 0;
    for (int32_t place = first_; place < first_ + degree_; ++place) {
      if (!suits(place)) continue;
      const int64_t own = rule_.totals != nullptr ? weight(place) : 1;
      total += own;
      if (below(total) < own) chosen = place;
    }
    return chosen;
  }

  EF_INLINE int64_t below(int64_t limit) {
    const auto wide = static_cast<__uint128_t>(math::random_key(++state_));
    return static_cast<int64_t>(wide * static_cast<uint64_t>(limit) >> 64U);
  }

  EF_INLINE int64_t total_before(int32_t place) const {
    return place == first_ ? 0 : rule_.totals[place - 1];
  }
  EF_INLINE int64_t weight(int32_t place) const {
    return rule_.totals[place] - total_before(place);
  }

  EF_INLINE int32_t place_of(int64_t point) const {
    const auto is_before = [&](int64_t place) { return rule_.totals[place] <= point; };
    return static_cast<int32_t>(bisect(first_, first_ + degree_ - 1, is_before));
  }

  EF_INLINE int32_t any() {
    return rule_.totals != nullptr ? place_of(below(total_before(first_ + degree_)))
                                   : first_ + static_cast<int32_t>(below(degree_));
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

  Rule rule_;
  int32_t node_, first_, degree_;
  bool hides_, replaces_ = false, takes_all_ = false;
  int32_t count_ = 0;
  uint64_t state_ = 0;
};

}  // namespace edgefuse::detail::neighbors
