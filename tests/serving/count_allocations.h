#pragma once

#include <cstdint>

namespace edgefuse::testing {

/// How often this thread has called malloc or its kin, whether itself or through a library.
int64_t allocations_so_far();

}  // namespace edgefuse::testing
