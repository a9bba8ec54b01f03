#pragma once

#include <edgefuse/compile/run/call_memory.h>

namespace edgefuse::detail {

/// A program's feeds, with their memory for one set of capacities.
class RunningFeeds {
 public:
  /// The program must outlive it.
  RunningFeeds(const Program& program, const Counts& capacities);

  /// Puts their outputs and counts among the sources.
  void supply(std::vector<Tensor>& sources) const;
  void run(int64_t number, const std::vector<Tensor>& sources, const CallMemory& memory) const;

 private:
  const Program& program_;
  std::vector<std::unique_ptr<Feed::Filler>> fillers_;
};

}  // namespace edgefuse::detail
