#pragma once

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail {

/// A number for each of a program's domains.
using Counts = std::vector<int64_t>;

/// Memory that a program reads or writes.
struct Buffer {
  enum class Place : uint8_t { Source, Result, Count, Arena };

  /// Kernels may read the first row of a tensor that has none, so there is always room for one.
  int64_t bytes(const Counts& counts) const {
    return std::max<int64_t>(type.shape.rows().at(counts), type.shape.varies() ? 1 : 0) *
           row_bytes();
  }
  int64_t row_bytes() const { return type.shape.width() * size_of(type.dtype); }

  TensorType type;
  Place place = Place::Arena;
  int64_t where = 0;  ///< The number of the source, the result or the count.
};

// Fused kernels index densely, and load 16 bytes at a time.
inline bool is_aligned_for_kernels(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % 16 == 0;
}
inline bool is_readable_in_place(const Tensor& tensor) {
  return is_contiguous(tensor) && is_aligned_for_kernels(address(tensor));
}

/// A use of a primitive's eager kernel.
struct LibraryCall {
  struct Operand {
    int buffer = -1;  ///< -1 for a result that is not wanted.
    TensorType type;
  };
  const Primitive* op = nullptr;
  Attributes attributes;
  std::vector<Operand> inputs, results;
};

/// One launch: a fused kernel, some calls of one primitive, or a feed.
struct Step {
  struct VaryingGrid {
    Size rows;
    Grid grid;
  };
  struct Counted {
    int domain = 0, buffer = 0;
  };

  struct EdgeTensor {
    Buffer buffer;
    std::string cause;
  };

  std::string name;
  std::vector<EdgeTensor> edge_tensors;  ///< Those that it writes, for explain().
  Stage stage = Stage::Call;
  std::vector<int> buffers;  ///< All that it uses. A kernel takes them in this order.
  std::vector<int> writes;
  std::vector<Counted> counted;  ///< The counts among those.

  std::shared_ptr<const Kernel> kernel;
  /// Whatever would make kernels differ that are otherwise the same is an argument: how many bytes
  /// into each buffer it begins, and some numbers.
  std::vector<int64_t> offsets;
  std::vector<Size> numbers;
  Grid grid;
  /// On a GPU these follow the grid's own blocks. On the CPU one takes its place.
  std::vector<VaryingGrid> varying;
  /// If the kernel indexes rows that vary with 32 bits: the same with 64.
  std::shared_ptr<const KernelSource> wide_source;

  bool is_a_tile_kernel = false;

  std::vector<LibraryCall> calls;
  int feed = -1;

  // For people to read.
  std::vector<std::string> ops;
  std::vector<std::string> modules;
  std::string why_apart;
  std::vector<std::string> notes;
};

bool writes_a_buffer_of(const Step& writer, const Step& other);
inline bool must_keep_order(const Step& a, const Step& b) {
  return writes_a_buffer_of(a, b) || writes_a_buffer_of(b, a);
}

/// A compiled dataflow. It is immutable, and holds no memory but its constants. Its sizes may vary,
/// so its memory is planned apart, for each set of capacities.
struct Program {
  Device device;
  Target target;  ///< It is a GPU's also where tests run its CUDA on the host.
  std::vector<RowDomain> domains;
  std::vector<TracedFeed> feeds;
  bool serves_requests = false;  ///< See Dataflow.
  int64_t ops = 0;
  std::vector<Source> sources;
  std::vector<int> written_sources;
  std::vector<TensorType> results;
  std::vector<Size> counts;  ///< Those that kernels read, and that the host gives.
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  // Of all values, stored or not: their numbers of elements, and the rows that an index may name.
  std::vector<Size> extents, indexed_rows;

  /// Whether the rows of any result depend on this domain's count.
  bool has_results_over(int domain) const;
};

/// count. Zeroes its result's rows from `count` on, before a matmul that would sum over them.
extern const Primitive kZeroPadding;

/// The program, with 64-bit indices in all kernels whose rows vary.
Program widened(Program program);

}  // namespace edgefuse::detail
