#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <edgefuse/core/device.h>
#include <edgefuse/core/dtype.h>
#include <edgefuse/core/fault.h>
#include <edgefuse/core/kernels/graph_building.h>
#include <edgefuse/core/kernels/sequences.h>
#include <edgefuse/core/primitives/scalar_functions.h>

namespace edgefuse::detail {

// Arguments of the eager kernels. They are plain data, so that they can be passed to the GPU.
// Unless they carry strides, arrays are contiguous.

inline constexpr int kPointwiseRank = 4;

struct StridedOperand {
  void* data = nullptr;  ///< Null for a number.
  double number = 0;
  int64_t strides[kPointwiseRank] = {};
};

struct PointwiseArgs {
  ScalarFn function{};
  DType dtype{};      ///< Of the operands; Where's condition is bool.
  DType out_dtype{};  ///< Read by Cast only.
  int64_t sizes[kPointwiseRank] = {1, 1, 1, 1};
  StridedOperand out;
  StridedOperand in[3];
};

struct RandomArgs {
  DType dtype{};
  int64_t count = 0;
  uint64_t counter = 0;
  const int64_t* counter_base = nullptr;  ///< In device memory; added to `counter` if given.
  bool dropout = false;                   ///< Dropout's factors, rather than the draws.
  float p = 0;
  double scale = 1;
  void* out = nullptr;
};

/// Row i of `values` goes to the row `rows[i]` of the table, unless that is negative.
struct PutRowsArgs {
  DType dtype{};
  Count count;
  int64_t width = 0;
  const int32_t* rows = nullptr;
  const void* values = nullptr;
  void* table = nullptr;
};

/// One step of Adam on one parameter, in place. The last three are single numbers.
struct AdamArgs {
  DType dtype{};
  int64_t count = 0;
  double beta1 = 0, beta2 = 0, eps = 0, weight_decay = 0;
  void *parameter = nullptr, *first_moment = nullptr, *second_moment = nullptr;
  const void* gradient = nullptr;
  const void *step_size = nullptr, *correction = nullptr;
  const void* shrinkage = nullptr;  ///< Multiplies the parameter first, unless it is null.
};

/// Reduces [outer, extent, inner] to [outer, chunks, inner], `chunk` terms at a time.
struct ReduceArgs {
  Reducer reducer{};
  DType dtype{};
  int64_t outer = 0, extent = 0, inner = 0, chunk = 0, chunks = 0;
  const void* in = nullptr;
  void* out = nullptr;
};

/// A relation and its CSR: segment s holds elements permutation[row_pointers[s] .. row_pointers[s +
/// 1]).
struct RelationView {
  int64_t elements = 0, segments = 0;
  const int32_t* index = nullptr;
  const int32_t* permutation = nullptr;
  const int32_t* row_pointers = nullptr;
};

/// Moves rows of `width` elements along a relation, in either direction.
struct RowArgs {
  Reducer reducer{};
  DType dtype{};
  RelationView relation;
  int64_t width = 0;
  const void* in = nullptr;
  void* out = nullptr;
};

/// Couples x [sources, heads, channels] with edge values [edges, heads] or with target values.
struct EdgeArgs {
  DType dtype{};
  RelationView targets;
  const int32_t* sources = nullptr;
  int64_t num_sources = 0, heads = 0, channels = 0;
  const void* x = nullptr;
  const void* other = nullptr;
  void* out = nullptr;
};

/// out [m, n] = a [m, k] times b [k, n], plus any bias [n]. An operand may be stored as its
/// transpose.
struct MatmulArgs {
  DType dtype{};
  Precision precision{};
  int64_t m = 0, n = 0, k = 0;
  bool transpose_a = false, transpose_b = false;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* bias = nullptr;
  void* out = nullptr;
  // Only a compiled program asks for these.
  bool bf16_operands = false;  ///< Whether a and b are stored as bfloat16.
  bool bf16_result = false;    ///< Whether out and the bias are.
  int algorithm = 0;           ///< Which of the library's suggestions, if it has as many.
  int64_t batches = 1;         ///< So many products, whose matrices lie one after another.
  /// Instead, the batch's first operands lie side by side in each row. So do the second operands if
  /// the first is transposed, and the results if it is not.
  bool side_by_side = false;
  void* workspace = nullptr;  ///< Of kMatmulWorkspace bytes; if null, the back end takes its own.

  /// In elements: from one stored row to the next, and from one matrix to the next.
  struct Strides {
    int64_t row, matrix;
  };
  Strides strides(bool is_side_by_side, int64_t rows, int64_t columns) const {
    return is_side_by_side ? Strides{batches * columns, columns} : Strides{columns, rows * columns};
  }
  Strides a_strides() const {
    return strides(side_by_side, transpose_a ? k : m, transpose_a ? m : k);
  }
  Strides b_strides() const {
    return strides(side_by_side && transpose_a, transpose_b ? n : k, transpose_b ? k : n);
  }
  Strides out_strides() const { return strides(side_by_side && !transpose_a, m, n); }
};

/// Products in which each row of x [elements, k] has the matrix of its segment.
struct GroupedArgs {
  DType dtype{};
  RelationView groups;
  int64_t k = 0, n = 0;
  bool transpose_b = false;  ///< Whether the matrices are stored as [n, k].
  int64_t slabs = 0;
  const void* x = nullptr;
  const void* other = nullptr;
  void* out = nullptr;
};

/// How many suggestions are asked for.
inline constexpr int kMatmulAlgorithms = 8;
inline constexpr int64_t kMatmulWorkspace = int64_t{32} << 20;

/// Zeroes the rows of `out` from *count on. A row is a whole number of 4 bytes.
struct PadArgs {
  int64_t capacity = 0, row_bytes = 0;
  const int64_t* count = nullptr;
  void* out = nullptr;
};

/// Copies within one device, between addresses on 16 bytes. With no `from`, it stores `number`.
struct CopyArgs {
  void* to = nullptr;
  const void* from = nullptr;
  int64_t bytes = 0, number = 0;
};

/// Two blocks of memory on one device.
struct CompareArgs {
  const void *first = nullptr, *second = nullptr;
  int64_t bytes = 0;
};

/// Raises a fault if *position is one of the `count` positions of `values`.
struct CheckArgs {
  int message = 0;
  DType dtype{};
  int64_t count = 0;
  const int64_t* position = nullptr;
  const void* values = nullptr;
  Fault* fault = nullptr;  ///< On a GPU: pinned memory to report to, in the place of the device's.
};

/// One device's memory and eager kernels. GPU work is queued on one stream, in call order.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string description() = 0;
  /// Null if there is no room.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* data) = 0;
  /// `from` may be reused at once.
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  /// Synchronises.
  virtual void download(void* to, const void* from, size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Throws the fault of work that has finished, if there is one, and otherwise does not wait.
  virtual void poll() {}
  virtual void* stream() = 0;
  /// From now on, queues this thread's work on a caller's stream, or with null on our own, after
  /// all its work so far. Returns the caller's stream until now.
  virtual void* use_stream(void* /*stream*/) { return nullptr; }
  /// One for a StreamGuard, which waits for no other by itself. Null on the CPU.
  virtual std::shared_ptr<void> new_stream() { return nullptr; }
  /// The allocator reuses blocks in the order of our own stream. Around a caller's, it says so
  /// here.
  virtual void before_reuse() {}
  virtual void after_last_use() {}

  virtual void pointwise(const PointwiseArgs& args) = 0;
  virtual void iota(int64_t* out, int64_t count) = 0;

  virtual void random(const RandomArgs& args) = 0;
  virtual void adam(const AdamArgs& args) = 0;
  virtual void reduce(const ReduceArgs& args) = 0;
  virtual void gather(const RowArgs& args) = 0;
  virtual void put_rows(const PutRowsArgs& args) = 0;
  virtual void segment_reduce(const RowArgs& args) = 0;
  /// out[t] = the sum over t's edges of other[edge] * x[source].
  virtual void aggregate(const EdgeArgs& args) = 0;
  /// out[edge] = the dot product over channels of other[target] and x[source].
  virtual void edge_dot(const EdgeArgs& args) = 0;
  virtual void matmul(const MatmulArgs& args) = 0;
  /// out[i] = x[i] times other[the segment of i], where other is [segments, k, n].
  virtual void grouped_matmul(const GroupedArgs& args) = 0;
  /// out [segments, slabs, k, n] = the sum, over a slab of a segment's rows i, of the outer product
  /// of x[i] and other[i], where other is [elements, n].
  virtual void grouped_outer(const GroupedArgs& args) = 0;
  virtual void scan(const ScanArgs& args) = 0;
  virtual void sort(const SortArgs& args) = 0;
  virtual void search(const SearchArgs& args) = 0;
  virtual void nonzero(const NonzeroArgs& args) = 0;
  virtual void edit_loops(const LoopArgs& args) = 0;
  virtual void find_neighbors(const NeighborArgs& args) = 0;

  // On a GPU, small jobs of one kind share a launch.
  virtual void build_csr(std::span<const CsrArgs> jobs) = 0;
  virtual void plan_walks(std::span<const WalkArgs> jobs) = 0;
  virtual void check(std::span<const CheckArgs> jobs) = 0;
  virtual void zero_padding(std::span<const PadArgs> jobs) = 0;
  virtual void copy(std::span<const CopyArgs> jobs) = 0;
  /// Whether the blocks of any pair differ. Synchronises.
  virtual bool differ(std::span<const CompareArgs> pairs) = 0;

  std::atomic<int64_t> kernels = 0;
  std::atomic<int64_t> graph_launches = 0;
};

Backend& backend(Device device);

Backend& cpu_backend();

// The linker takes these from cuda/backend.cu or from cuda/absent.cpp.
Backend& cuda_backend();
/// Why no GPU can be used, or "" if one can.
const std::string& cuda_problem();
/// The number of the process's GPU. The first call settles it: as `wanted`, or else as the one that
/// this thread has selected.
int choose_gpu(std::optional<int> wanted = {});
/// Host memory that the GPU reaches at the same address.
std::shared_ptr<void> pinned_memory(size_t bytes);

}  // namespace edgefuse::detail
