#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <edgefuse/core/device.h>

namespace edgefuse::detail {

/// Keeps freed blocks for reuse, so that a steady state asks the system for nothing. A block may
/// be reused while kernels on it are still queued, because all GPU work is ordered on one stream.
class CachingAllocator {
 public:
  static CachingAllocator& of(Device device);

  /// Aligned to at least 64 bytes. Throws OutOfMemory.
  void* allocate(int64_t bytes);
  void release(void* data, int64_t bytes);

  int64_t live_bytes();
  int64_t peak_bytes();
  void reset_peak();

 private:
  explicit CachingAllocator(Device device) : device_(device) {}
  void* obtain(int64_t block_bytes);
  void empty_cache();

  Device device_;
  std::mutex mutex_;
  std::map<int64_t, std::vector<void*>> free_blocks_;
  std::unordered_map<void*, int64_t> block_bytes_;
  int64_t cached_ = 0;
  int64_t live_ = 0;
  int64_t peak_ = 0;
};

}  // namespace edgefuse::detail
