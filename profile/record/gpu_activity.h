#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace edgefuse::detail {

inline int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// A kernel or a copy that the GPU ran.
struct GpuRecord {
  std::string name;
  int64_t start_ns = 0;  ///< On the clock of steady_nanoseconds().
  int64_t end_ns = 0;
  int64_t stream = 0;
  uint64_t node = 0;   ///< Of a CUDA graph, or 0.
  int64_t event = -1;  ///< That was credited when it was launched.
};

/// While it lives, collects what the GPU runs. A process has at most one.
class GpuActivity {
 public:
  virtual ~GpuActivity() = default;
  /// From now on, what this thread launches belongs to `event`, or with -1 to none.
  virtual void credit(int64_t event) = 0;
  /// Waits for the GPU, and gives the records since the last call.
  virtual std::vector<GpuRecord> take() = 0;
};

/// The linker takes it from cupti.cpp, or from no_cupti.cpp, where it throws.
std::unique_ptr<GpuActivity> watch_gpu();

}  // namespace edgefuse::detail
