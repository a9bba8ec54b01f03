#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// A program's feeds, with their memory for one set of capacities.
class RunningFeeds {
 public:
  /// The program must outlive it.
  RunningFeeds(const Program& program, const std::vector<int64_t>& capacities);

  /// A feed's sizes follow from its inputs', which are therefore not rounded up.
  static void set_capacities(const Program& program, const std::vector<int64_t>& counts,
                             std::vector<int64_t>& capacities);

  /// Puts their outputs and counts among the sources.
  void supply(std::vector<Tensor>& sources) const;
  void run(int64_t number, const std::vector<Tensor>& sources) const;
  /// Waits for the device.
  void read_counts(std::vector<int64_t>& counts) const;
  bool size_a_result() const;

 private:
  const Program& program_;
  std::vector<std::unique_ptr<Feed::Filler>> fillers_;
};

}  // namespace edgefuse::detail
