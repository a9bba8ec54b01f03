// Eigen's own threading changes bits with the thread count. Here it runs on one thread at a time,
// on tiles that depend only on the shapes.

#include <algorithm>
#include <utility>
#include <vector>

#include <edgefuse/core/cpu/matmul.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kTileRows = 256;
constexpr int64_t kTileColumns = 512;
constexpr int64_t kEnoughTiles = 32;
constexpr int64_t kLeastDepth = 512;
constexpr int64_t kParallelProducts = 1 << 18;

void multiply(const Tile<double>& tile) { multiply_baseline(tile); }

void multiply(const Tile<float>& tile) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    multiply_avx512(tile);
    return;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    multiply_avx2(tile);
    return;
  }
#endif
  multiply_baseline(tile);
}

// The tile at row i and column j, over the terms [first, first + depth).
template <class T>
Tile<T> tile_at(const MatmulArgs& args, int64_t i, int64_t j, int64_t first, int64_t depth, T* out,
                int64_t out_stride) {
  const T* a = static_cast<const T*>(args.a);
  const T* b = static_cast<const T*>(args.b);
  const int64_t a_stride = args.a_strides().row, b_stride = args.b_strides().row;
  return {.m = std::min(kTileRows, args.m - i),
          .n = std::min(kTileColumns, args.n - j),
          .k = std::min(depth, args.k - first),
          .a = a + (args.transpose_a ? first * a_stride + i : i * a_stride + first),
          .a_stride = a_stride,
          .transpose_a = args.transpose_a,
          .b = b + (args.transpose_b ? j * b_stride + first : first * b_stride + j),
          .b_stride = b_stride,
          .transpose_b = args.transpose_b,
          .out = out + i * out_stride + j,
          .out_stride = out_stride};
}

template <class T>
void add_bias(const Tile<T>& tile, const T* bias) {
  for (int64_t i = 0; i < tile.m; ++i) {
    for (int64_t j = 0; j < tile.n; ++j) tile.out[i * tile.out_stride + j] += bias[j];
  }
}

template <class T>
void multiply_tiles(const MatmulArgs& args) {
  const int64_t row_tiles = ceil_div(args.m, kTileRows);
  const int64_t column_tiles = ceil_div(args.n, kTileColumns);
  // A weight's gradient is a small result of many terms: it is split along the terms too.
  const int64_t wanted_slabs =
      args.k > args.m ? ceil_div(kEnoughTiles, row_tiles * column_tiles) : 1;
  const int64_t depth = std::max(kLeastDepth, ceil_div(args.k, wanted_slabs));
  const int64_t slabs = ceil_div(args.k, depth);
  const int64_t size = args.m * args.n, out_stride = args.out_strides().row;
  // The thread's own, so that predictors never compete for it. It holds a few tiles at most.
  thread_local std::vector<T> scratch;
  if (std::ssize(scratch) < (slabs - 1) * size) scratch.resize((slabs - 1) * size);
  T* out = static_cast<T*>(args.out);
  T* later_slabs = scratch.data();

  const auto compute = [&](int64_t task) {
    const int64_t slab = task / (row_tiles * column_tiles);
    const int64_t row = task / column_tiles % row_tiles * kTileRows;
    const int64_t column = task % column_tiles * kTileColumns;
    T* target = slab == 0 ? out : later_slabs + (slab - 1) * size;
    const Tile<T> tile =
        tile_at(args, row, column, slab * depth, depth, target, slab == 0 ? out_stride : args.n);
    multiply(tile);
    if (slab == 0 && args.bias != nullptr)
      add_bias(tile, static_cast<const T*>(args.bias) + column);
  };
  parallel_for(slabs * row_tiles * column_tiles, size * args.k > kParallelProducts, compute);
  for (int64_t slab = 1; slab < slabs; ++slab) {
    const T* part = later_slabs + (slab - 1) * size;
    for (int64_t i = 0; i < args.m; ++i) {
      for (int64_t j = 0; j < args.n; ++j) out[i * out_stride + j] += part[i * args.n + j];
    }
  }
}

std::vector<float> widened(const void* data, int64_t count) {
  const auto* stored = static_cast<const math::Bf16*>(data);
  return {stored, stored + count};
}

// Only a GPU's program stores bfloat16, so this serves to run one on the host.
void multiply_bf16(MatmulArgs args) {
  const std::vector<float> a = widened(args.a, args.m * args.k);
  const std::vector<float> b = widened(args.b, args.k * args.n);
  args.a = a.data();
  args.b = b.data();
  if (!args.bf16_result) {
    multiply_tiles<float>(args);
    return;
  }
  const std::vector<float> bias = widened(args.bias, args.bias != nullptr ? args.n : 0);
  std::vector<float> result(args.m * args.n);
  if (args.bias != nullptr) args.bias = bias.data();
  auto* out = static_cast<math::Bf16*>(std::exchange(args.out, result.data()));
  multiply_tiles<float>(args);
  for (const float value : result) *out++ = math::Bf16(value);
}

// The first of a batch.
void multiply_one(const MatmulArgs& args) {
  if (args.bf16_operands) {
    multiply_bf16(args);
    return;
  }
  args.dtype == DType::Float32 ? multiply_tiles<float>(args) : multiply_tiles<double>(args);
}

// Many products share out the threads among them, and few take them all in turn.
void multiply_batches(const MatmulArgs& args) {
  const int64_t element = size_of(args.dtype);
  const bool many =
      args.batches >= kEnoughTiles && args.batches * args.m * args.n * args.k > kParallelProducts;
  parallel_for(args.batches, many, [&](int64_t batch) {
    MatmulArgs one = args;
    one.a = static_cast<const char*>(args.a) + batch * args.a_strides().matrix * element;
    one.b = static_cast<const char*>(args.b) + batch * args.b_strides().matrix * element;
    one.out = static_cast<char*>(args.out) + batch * args.out_strides().matrix * element;
    multiply_one(one);
  });
}

}  // namespace

void cpu_matmul(const MatmulArgs& args) {
  args.batches > 1 ? multiply_batches(args) : multiply_one(args);
}

}  // namespace edgefuse::detail
