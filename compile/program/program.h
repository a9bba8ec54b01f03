#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// Memory that a program reads or writes.
struct Buffer {
  enum class Place : uint8_t { Source, Result, Arena };

  TensorType type;
  Place place = Place::Arena;
  int64_t where = 0;  ///< The number of the source or the result, or the offset in the arena.

  bool bf16 = false;  ///< Whether it holds its floats as bfloat16.

  int64_t bytes() const { return numel(type.shape) * (bf16 ? 2 : size_of(type.dtype)); }
};

// Fused kernels index densely, and load 16 bytes at a time.
inline bool is_aligned_for_kernels(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % 16 == 0;
}
inline bool is_readable_in_place(const Tensor& tensor) {
  return is_contiguous(tensor) && is_aligned_for_kernels(address(tensor));
}

/// One launch.
struct Step {
  std::string name;
  std::vector<int> buffers;  ///< In the order of its parameters. A library call's result is last.
  std::vector<int> writes;

  // A fused kernel...
  std::shared_ptr<const Kernel> kernel;
  Grid grid;

  // ...or a call to a primitive's eager kernel.
  const Primitive* op = nullptr;
  Attributes attributes;
  std::vector<TensorType> types;  ///< How it sees each buffer.

  // For people to read.
  std::vector<std::string> ops;
  std::vector<std::string> modules;
  std::string why_apart;
  std::vector<std::string> notes;
};

/// A compiled dataflow. It is immutable, and holds no memory but its constants. Its sizes may be
/// symbols, so its memory is planned apart, for each set of capacities.
struct Program {
  Device device;
  bool for_gpu = false;  ///< Also true where tests run its CUDA on the host.
  std::vector<Symbol> symbols;
  std::vector<TracedFeed> feeds;
  int64_t ops = 0;
  std::vector<Source> sources;
  std::vector<int> written_sources;
  std::vector<TensorType> results;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  int64_t arena_bytes = 0;
};

}  // namespace edgefuse::detail
