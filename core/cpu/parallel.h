#pragma once

#include <cstdint>

#include <omp.h>

namespace edgefuse::detail {

/// Whether `work` is above `least`, and there is another thread to share it with. Code must go
/// round a parallel region that is not: OpenMP allocates a team each time, even a team of one.
inline bool is_worth_threads(int64_t work, int64_t least) {
  return work > least && omp_get_max_threads() > 1;
}

}  // namespace edgefuse::detail
