// What generated CUDA kernels share. Their source embeds this text after scalar_math.h, so it
// includes nothing. Every merge runs in a fixed order, and no atomics are used.
#ifndef EDGEFUSE_CUDA_SUPPORT_CUH
#define EDGEFUSE_CUDA_SUPPORT_CUH

namespace edgefuse::math {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;

// clang-format off
struct Sum { template <class T> __device__ static T of(T a, T b) { return a + b; } };
struct Max { template <class T> __device__ static T of(T a, T b) { return maximum(a, b); } };
struct Min { template <class T> __device__ static T of(T a, T b) { return minimum(a, b); } };
// clang-format on

/// The channels of one thread. kLanes neighbouring threads share a tile of them, in kSteps steps of
/// kVector adjacent ones. A thread that is past the end repeats the last, and stores nothing.
template <class Int, int kLanes, int kVector, int kSteps, Int kChannels>
struct Lanes {
  static constexpr int kStep = kLanes * kVector;
  static constexpr bool kExact = kChannels % (kStep * kSteps) == 0;

  template <class T>
  struct alignas(sizeof(T) * kVector < 16 ? sizeof(T) * kVector : 16) Pack {
    T values[kVector];
  };

  __device__ explicit Lanes(Int tile)
      : first(tile * (kStep * kSteps) + static_cast<int>(threadIdx.x % kLanes) * kVector) {}

  __device__ bool has(int i) const { return kExact || first + i / kVector * kStep < kChannels; }

  __device__ Int channel(int i) const {
    return (has(i) ? first + i / kVector * kStep : kChannels - kVector) + i % kVector;
  }

  template <class T>
  __device__ void load(T (&to)[kSteps * kVector], const T* from) const {
#pragma unroll
    for (int i = 0; i < kSteps * kVector; i += kVector) {
      const Pack<T> pack = *reinterpret_cast<const Pack<T>*>(from + channel(i));
#pragma unroll
      for (int k = 0; k < kVector; ++k) to[i + k] = pack.values[k];
    }
  }

  template <class T>
  __device__ void store(T* to, const T (&from)[kSteps * kVector]) const {
#pragma unroll
    for (int i = 0; i < kSteps * kVector; i += kVector) {
      Pack<T> pack;
#pragma unroll
      for (int k = 0; k < kVector; ++k) pack.values[k] = from[i + k];
      if (has(i)) *reinterpret_cast<Pack<T>*>(to + channel(i)) = pack;
    }
  }

  /// The rest of the warp may be on other rows, so only these lanes take part.
  template <class Reducer, class T>
  __device__ static T reduce(T value) {
    const unsigned lanes = (~0U >> (32 - kLanes)) << (threadIdx.x % 32 / kLanes * kLanes);
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) {
      value = Reducer::of(value, __shfl_xor_sync(lanes, value, distance));
    }
    return value;
  }

  Int first;
};

constexpr int kScratchBytes = 32 * kThreads;

__device__ inline void* block_scratch() {
  __shared__ double scratch[kScratchBytes / sizeof(double)];
  return scratch;
}

/// Merges kCount values among each `sets` neighbouring sets of kWidth threads, and gives all of
/// them the result. The whole block must call it, with the same `sets`.
template <class Reducer, int kWidth, int kCount, class T>
__device__ __forceinline__ void merge(T* values, int sets) {
#pragma unroll
  for (int distance = kWidth; distance < 32; distance *= 2) {
    if (distance >= sets * kWidth) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      values[i] = Reducer::of(values[i], __shfl_xor_sync(~0U, values[i], distance));
    }
  }
  const int warps = sets * kWidth / 32;
  if (warps < 2) return;

  constexpr int kAtOnce = kScratchBytes / (kWarps * kWidth * sizeof(T));
  const int warp = static_cast<int>(threadIdx.x / 32);
  const int first_warp = warp & -warps;
  T* column = static_cast<T*>(block_scratch()) + threadIdx.x % kWidth;
#pragma unroll
  for (int first = 0; first < kCount; first += kAtOnce) {
#pragma unroll
    for (int i = 0; i < kAtOnce && first + i < kCount; ++i) {
      if (threadIdx.x % 32 < kWidth) column[(i * kWarps + warp) * kWidth] = values[first + i];
    }
    __syncthreads();
#pragma unroll 1
    for (int other = first_warp; other < first_warp + warps; ++other) {
#pragma unroll
      for (int i = 0; i < kAtOnce && first + i < kCount; ++i) {
        const T part = column[(i * kWarps + other) * kWidth];
        values[first + i] = other == first_warp ? part : Reducer::of(values[first + i], part);
      }
    }
    __syncthreads();
  }
}

/// What one set of threads does: the edges begin, begin + sets, ... of a row. This is also the
/// layout of a plan's entries.
struct alignas(16) Walk {
  int row;  // -1 for a set that only keeps the others company.
  int begin;
  int end;
  int sets;
};

/// The walk of set number `set` where there is no plan, and every row has as many sets.
template <int kSets, class Int>
__device__ Walk even_walk(const int* offsets, Int rows, Int set) {
  const Int row = set / kSets;
  if (row >= rows) return {-1, 0, 0, kSets};
  return {static_cast<int>(row), offsets[row] + static_cast<int>(set % kSets), offsets[row + 1],
          kSets};
}

}  // namespace edgefuse::math

#endif
