// cuBLAS needs each group's size on the host, which a captured graph cannot give it. Here a block
// computes a square tile of a product, reading rows through the groups' order.

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/kernels/visit.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::cuda {
namespace {

constexpr int kTile = 64;
constexpr int kDepth = 16;  // Terms in shared memory at once.
constexpr int kEach = 4;    // A thread's results, each way.
constexpr int kSide = kTile / kEach;
constexpr int kThreads = kSide * kSide;

// The padding spreads a column over the memory banks.
template <class T>
struct alignas(16) Panel {
  T values[kDepth][kTile + kEach];

  // Neighbouring threads take what is adjacent in memory: terms, or places in the tile.
  template <class Read>
  __device__ void fill(bool terms_are_adjacent, const Read& read) {
#pragma unroll
    for (int step = 0; step < kDepth * kTile; step += kThreads) {
      const int i = step + static_cast<int>(threadIdx.x);
      const int term = terms_are_adjacent ? i % kDepth : i / kTile;
      const int place = terms_are_adjacent ? i / kDepth : i % kTile;
      values[term][place] = read(term, place);
    }
  }
};

// One thread's part of a tile.
template <class T>
struct Sums {
  T values[kEach][kEach] = {};
  int row = static_cast<int>(threadIdx.x) / kSide * kEach;
  int column = static_cast<int>(threadIdx.x) % kSide * kEach;

  template <class Action>
  __device__ void each(const Action& action) {
#pragma unroll
    for (int i = 0; i < kEach * kEach; ++i)
      action(i / kEach, i % kEach, values[i / kEach][i % kEach]);
  }

  __device__ void add_product(const Panel<T>& a, const Panel<T>& b) {
    __syncthreads();
#pragma unroll
    for (int term = 0; term < kDepth; ++term)
      each([&](int i, int j, T& sum) {
        sum = fma(a.values[term][row + i], b.values[term][column + j], sum);
      });
    __syncthreads();
  }
};

// A tile's rows are neighbours in the order, and so nearly always of one group.
template <class T>
__global__ void __launch_bounds__(kThreads) product_kernel(GroupedArgs args) {
  __shared__ Panel<T> a, b;
  const RelationView& groups = args.groups;
  const int64_t first = int64_t{blockIdx.x} * kTile, left = int64_t{blockIdx.y} * kTile;
  const int64_t last = min(first + kTile, int64_t{groups.row_pointers[groups.segments]});
  for (int64_t begin = first, end = 0; begin < last; begin = end) {
    const int64_t group = groups.index[groups.permutation[begin]];
    end = min(last, int64_t{groups.row_pointers[group + 1]});
    const T* matrix = static_cast<const T*>(args.other) + group * args.k * args.n;
    Sums<T> sums;
    for (int64_t done = 0; done < args.k; done += kDepth) {
      a.fill(true, [&](int term, int place) {
        const int64_t k = done + term, i = begin + place;
        return k < args.k && i < end
                   ? static_cast<const T*>(args.x)[groups.permutation[i] * args.k + k]
                   : T(0);
      });
      b.fill(args.transpose_b, [&](int term, int place) {
        const int64_t k = done + term, j = left + place;
        return k < args.k && j < args.n ? matrix[args.transpose_b ? j * args.k + k : k * args.n + j]
                                        : T(0);
      });
      sums.add_product(a, b);
    }
    sums.each([&](int i, int j, T& sum) {
      const int64_t place = begin + sums.row + i, column = left + sums.column + j;
      if (place < end && column < args.n)
        static_cast<T*>(args.out)[groups.permutation[place] * args.n + column] = sum;
    });
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads) outer_kernel(GroupedArgs args) {
  __shared__ Panel<T> a, b;
  const int64_t group = blockIdx.x / args.slabs, slab = blockIdx.x % args.slabs;
  const int64_t top = int64_t{blockIdx.y} * kTile, left = int64_t{blockIdx.z} * kTile;
  const int64_t end = args.groups.row_pointers[group + 1];
  Sums<T> total;
  for (int64_t chunk = args.groups.row_pointers[group] + slab * kSumChunk; chunk < end;
       chunk += args.slabs * kSumChunk) {
    Sums<T> part;
    for (int64_t done = chunk; done < min(end, chunk + kSumChunk); done += kDepth) {
      const auto columns_of = [&](const void* rows, int64_t width, int64_t from) {
        return [&args, rows, width, from, done, end](int term, int place) {
          const int64_t i = done + term, j = from + place;
          return i < end && j < width
                     ? static_cast<const T*>(rows)[args.groups.permutation[i] * width + j]
                     : T(0);
        };
      };
      a.fill(false, columns_of(args.x, args.k, top));
      b.fill(false, columns_of(args.other, args.n, left));
      part.add_product(a, b);
    }
    total.each([&](int i, int j, T& sum) { sum += part.values[i][j]; });
  }
  total.each([&](int i, int j, T& sum) {
    const int64_t row = top + total.row + i, column = left + total.column + j;
    if (row < args.k && column < args.n)
      static_cast<T*>(args.out)[(blockIdx.x * args.k + row) * args.n + column] = sum;
  });
}

unsigned tiles(int64_t size) { return static_cast<unsigned>(ceil_div(size, kTile)); }

}  // namespace

void grouped_matmul(const GroupedArgs& args) {
  const dim3 grid(tiles(args.groups.elements), tiles(args.n));
  visit<TypeFamily::Floats>(
      args.dtype, [&]<class T>(T) { product_kernel<T><<<grid, kThreads, 0, stream()>>>(args); });
  check(cudaGetLastError(), "launching a kernel");
}

void grouped_outer(const GroupedArgs& args) {
  const dim3 grid(args.groups.segments * args.slabs, tiles(args.k), tiles(args.n));
  visit<TypeFamily::Floats>(
      args.dtype, [&]<class T>(T) { outer_kernel<T><<<grid, kThreads, 0, stream()>>>(args); });
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace edgefuse::detail::cuda
