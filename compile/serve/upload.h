#pragma once

// One kernel fetches all of a request's arrays from pinned memory. A CUDA graph's own copies would
// each have a fixed size, and each cost as much as a launch.

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

inline constexpr int64_t kUploadUnit = 16;

/// The memory to copy from begins with one of these for each array. Both count in units.
struct UploadEntry {
  int64_t end = 0;    ///< The length of this array and all before it.
  int64_t shift = 0;  ///< Where it begins, on both sides, less the length of those before.
};

/// `bytes` is the most that it may have to copy.
Step upload_step(const Target& target, int64_t arrays, const Size& bytes, int from_buffer,
                 int to_buffer);

}  // namespace edgefuse::detail
