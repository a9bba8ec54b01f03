#pragma once

#include <cstdint>
#include <string>

namespace edgefuse {

/// Where a tensor lives: the CPU, or the process's one GPU.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;

  static constexpr Device cpu() { return {}; }
  /// Throws, with the reason, if no GPU can be used. The first call takes the GPU that this thread
  /// has selected, which is number 0 unless the host program chose another.
  static Device cuda();
  /// The GPU of this number. Throws if the process already runs on another.
  static Device cuda(int index);
  /// The GPU if one can be used, else the CPU. A GPU left unused is reported on standard error.
  static Device best();
  /// Whether cuda() would succeed.
  static bool cuda_available();

  constexpr bool is_cuda() const { return is_cuda_; }
  /// CUDA's number for the GPU, or 0 for the CPU.
  int index() const;
  /// The hardware's name, as in "NVIDIA H100 80GB HBM3".
  std::string description() const;
  /// Waits for queued work, and throws any error that it raised.
  void synchronize() const;
  /// The cudaStream_t on which to queue work of your own, in order with ours. Null on the CPU.
  void* stream() const;

  bool operator==(const Device&) const = default;

 private:
  bool is_cuda_ = false;
};

/// "cpu" or "cuda".
std::string to_string(Device device);

/// While it lives, this thread's GPU work goes on your cudaStream_t, in order with yours and with
/// all of ours before and after it. Null is CUDA's legacy default stream. On the CPU it does
/// nothing.
class StreamGuard {
 public:
  StreamGuard(Device device, void* stream);
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  Device device_;
  void* previous_;
};

/// What edgefuse has asked of one device, in this process.
struct DeviceStats {
  int64_t live_bytes = 0;
  int64_t peak_bytes = 0;      ///< Since reset_peak_bytes().
  int64_t kernels = 0;         ///< A library call counts once; a replay counts all that it holds.
  int64_t graph_launches = 0;  ///< Replays of a CUDA graph.
};
/// Memory that is only cached for reuse does not count as live.
DeviceStats device_stats(Device device);
/// Lowers the peak to what is live now.
void reset_peak_bytes(Device device);

/// How the GPU treats float32 data. Sums and parameters stay float32; the CPU always uses Fp32.
enum class Precision : uint8_t {
  Fp32,
  Tf32,  ///< Matrix products round their operands to 11 bits.
  Bf16,  ///< They round them to 8, and compiled functions keep wide temporaries as bfloat16.
};

/// "fp32", "tf32" or "bf16".
std::string to_string(Precision precision);

/// Sets the precision of this thread's matrix products, eager and compiled.
void set_precision(Precision precision);
Precision precision();

/// Limits this thread's CPU kernels to `threads`. Results do not depend on it.
void set_num_threads(int threads);
int num_threads();

}  // namespace edgefuse
