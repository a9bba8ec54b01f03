#pragma once

#include <algorithm>
#include <span>

#include <edgefuse/core/cuda/runtime.h>

namespace edgefuse::detail::cuda {

/// Several small jobs as one kernel's argument, so that they share its launch.
template <class Job>
struct Jobs {
  static constexpr size_t kMost = 16;
  Job list[kMost];
  unsigned count = 0;
};

/// Calls `launch` with as many of the jobs at a time as fit.
template <class Job, class Launch>
void launch_jobs(std::span<const Job> all, const Launch& launch) {
  for (Jobs<Job> jobs; !all.empty(); all = all.subspan(jobs.count)) {
    jobs.count = static_cast<unsigned>(std::min(all.size(), jobs.kMost));
    std::copy_n(all.begin(), jobs.count, jobs.list);
    launch(jobs);
    check(cudaGetLastError(), "launching a kernel");
  }
}

}  // namespace edgefuse::detail::cuda
