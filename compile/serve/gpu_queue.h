#pragma once

#include <cstddef>
#include <memory>
#include <optional>

namespace edgefuse::detail {

/// A stream that is not the process's shared one.
class GpuQueue {
 public:
  /// Around the caller's cudaStream_t, or else a new one. The linker takes it from gpu_queue.cpp or
  /// from no_cuda.cpp.
  static std::unique_ptr<GpuQueue> make(std::optional<void*> stream);
  virtual ~GpuQueue() = default;

  /// Between these, this thread's GPU work goes here.
  virtual void enter() = 0;
  virtual void leave() = 0;
  /// Queues a copy between any two kinds of memory.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void wait() = 0;
  /// Zeroed host memory that kernels can read and write.
  virtual std::shared_ptr<std::byte> allocate_pinned(size_t bytes) = 0;
};

}  // namespace edgefuse::detail
