#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// The rows that a bucket has room for, if it is to hold `count` and padding costs nothing.
int64_t capacity_for(int64_t count);

/// Gives each domain that the program counts itself the most that it can come to, from the others.
void set_bounds(const Program& program, Counts& counts);

/// The counts to describe a program by before it has run.
Counts expected_counts(const Program& program);

/// Chooses the capacities for a call. They depend on its counts alone, and so do its results.
class Buckets {
 public:
  /// If `pads`, launches cover the capacities, and so those are kept close to the counts.
  Buckets(const Program& program, bool pads);

  Counts capacities(const Counts& counts) const;
  /// Whether a plan for `offered` can take the place of one for `needed`.
  bool suits(const Counts& offered, const Counts& needed) const;
  /// Whether a call gives its count, and any of the program's sizes depends on that.
  bool is_padded(size_t domain) const {
    return uses_[domain].sizes_anything && !uses_[domain].is_counted;
  }

 private:
  struct Use {
    bool sizes_anything = false, is_counted = false;
    bool must_be_exact = false;
    int64_t cost = 0;  ///< Of one row of padding, in bytes of memory traffic.
  };

  const Program& program_;
  std::vector<Use> uses_;
};

}  // namespace edgefuse::detail
