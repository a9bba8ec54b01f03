#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include <edgefuse/core/device.h>

namespace edgefuse::detail {

/// Threads in each block of a generated CUDA kernel, and in a warp.
inline constexpr int kBlockThreads = 256;
inline constexpr int kWarpThreads = 32;

/// How one launch divides its work. A block is a CUDA block, or a task for a CPU thread.
struct Grid {
  int64_t rows = 0;
  int64_t rows_a_block = 1;
  int64_t parts =
      0;  ///< If not 0, the blocks for all rows, however many: each gives a partial result.
  int64_t column_blocks = 1;
  int64_t most_rows_alone = 0;  ///< On the CPU: up to this many are not worth waking other threads.

  /// On a GPU: whether it may start early, since it waits by itself before it reads or writes.
  bool starts_early = false;

  int64_t row_blocks() const {
    return parts > 0 ? parts : (rows + rows_a_block - 1) / rows_a_block;
  }
  int64_t blocks() const { return row_blocks() * column_blocks; }
};

/// A generated kernel's text, and the name of its entry point.
struct KernelSource {
  std::string name;
  std::string text;
  int64_t shared_bytes = 0;  ///< The dynamic shared memory that each of its blocks needs.
};

/// A generated kernel, loaded and ready.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// `buffers` has addresses, and after them the bits of any int64 numbers.
  virtual void launch(std::span<void* const> buffers, const Grid& grid) const = 0;
};

/// What a GPU offers to tile kernels. All is 0 if it runs none.
struct TensorCores {
  int64_t multiprocessors = 0;
  int64_t shared_bytes = 0;  ///< The most for one block.
  /// Whether three tf32 products, which are as exact as one in fp32, take less time than that.
  bool outrun_fp32 = false;
};

/// Of a card of this architecture, as 90 for sm_90.
TensorCores tensor_cores_of(int architecture, int64_t multiprocessors, int64_t shared_bytes);

/// What to generate code for, and how to make that code run.
struct Target {
  bool gpu = false;
  int64_t resident_threads = 0;  ///< How many threads the GPU runs at once.
  int64_t cache_bytes = 0;       ///< Of the GPU's cache that gathered rows should stay in.
  /// Whether a kernel can start before the one that it depends on ends, and wait inside.
  bool overlaps_launches = false;
  TensorCores tensor_cores;
  /// May be called from several threads.
  std::function<std::shared_ptr<const Kernel>(const KernelSource&)> build;
};

Target target_for(Device device);

Target cpu_target();
/// The linker takes it from jit/cuda_target.cpp or from no_cuda.cpp.
Target cuda_target();

/// For a scope, has this thread compile CPU tensors' functions for `target`. A predictor uses it
/// to load shipped kernels, and tests to run generated CUDA where there is no GPU.
class TargetOverride {
 public:
  explicit TargetOverride(Target target);
  TargetOverride(const TargetOverride&) = delete;
  TargetOverride& operator=(const TargetOverride&) = delete;
  ~TargetOverride();

 private:
  Target target_;
  const Target* previous_;
};

}  // namespace edgefuse::detail
