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

/// Merges among the threads of each span of kSpan that are a multiple of kWidth apart.
template <class Reducer, int kWidth, int kSpan, int kCount, class T>
__device__ __forceinline__ void merge_in_warp(T* values) {
#pragma unroll
  for (int distance = kWidth; distance < kSpan; distance *= 2) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      values[i] = Reducer::of(values[i], __shfl_xor_sync(~0U, values[i], distance));
    }
  }
}

constexpr int kScratchBytes = 32 * kThreads;

__device__ inline void* block_scratch() {
  __shared__ double scratch[kScratchBytes / sizeof(double)];
  return scratch;
}

/// The same across the whole block, all of whose threads must call it.
template <class Reducer, int kWidth, int kCount, class T>
__device__ __forceinline__ void merge_in_block(T* values) {
  constexpr int kAtOnce = kScratchBytes / (kWarps * kWidth * sizeof(T));
  merge_in_warp<Reducer, kWidth, 32, kCount>(values);
  T* column = static_cast<T*>(block_scratch()) + threadIdx.x % kWidth;
#pragma unroll
  for (int first = 0; first < kCount; first += kAtOnce) {
#pragma unroll
    for (int i = 0; i < kAtOnce && first + i < kCount; ++i) {
      if (threadIdx.x % 32 < kWidth)
        column[(i * kWarps + threadIdx.x / 32) * kWidth] = values[first + i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kAtOnce && first + i < kCount; ++i) {
      T total = column[i * kWarps * kWidth];
#pragma unroll
      for (int warp = 1; warp < kWarps; ++warp) {
        total = Reducer::of(total, column[(i * kWarps + warp) * kWidth]);
      }
      values[first + i] = total;
    }
    __syncthreads();
  }
}

/// Takes a block through its rows, in batches. A row's features need kWidth threads, and kShare
/// such sets split its edges. A hub, with more than kHub edges, would hold up the rest, so after
/// each batch the whole block takes that batch's hubs together.
template <class Int, int kWidth, int kShare, int kHub>
struct Walk {
  static constexpr int kTeam = kWidth * kShare;
  static constexpr int kBatch = kThreads / kTeam;

  __device__ Walk(const int* row_offsets, Int row_count, Int block, Int blocks)
      : offsets(row_offsets),
        rows(row_count),
        batch((block - blocks) * kBatch),
        stride(blocks * kBatch) {}

  /// Every thread of the block gets the same answer, so that all of them reach each merge.
  __device__ __forceinline__ bool next() {
    const int set = static_cast<int>(threadIdx.x / kWidth);
    for (; unseen < kBatch && batch + unseen < rows; ++unseen) {
      if (offsets[batch + unseen + 1] - offsets[batch + unseen] <= kHub) continue;
      take(batch + unseen++, set, kThreads / kWidth);
      return together = true;
    }
    batch += stride;
    if (batch >= rows) return false;
    const Int mine = batch + set / kShare;
    take(mine < rows ? mine : rows - 1, set % kShare, kShare);
    const bool is_hub = end - offsets[row] > kHub;
    if (is_hub || mine >= rows) {
      end = begin;
      leads = false;
    }
    unseen = __syncthreads_or(is_hub) ? 0 : kBatch;
    together = false;
    return true;
  }

  __device__ __forceinline__ void take(Int which, int member, int members) {
    row = which;
    begin = offsets[row] + member;
    end = offsets[row + 1];
    step = members;
    has_edges = end > offsets[row];
    leads = member == 0;
  }

  /// Gives all the threads that split a row's edges the reduction over all of them.
  template <class Reducer, int kCount, class T>
  __device__ __forceinline__ void merge(T* values) const {
    if (together) {
      merge_in_block<Reducer, kWidth, kCount>(values);
    } else {
      merge_in_warp<Reducer, kWidth, kTeam, kCount>(values);
    }
  }

  const int* offsets;
  Int rows, batch, stride;
  int unseen = kBatch;  // The first row of the batch not yet examined for being a hub.
  bool together = false;

  // This thread's present work.
  Int row = 0;
  Int begin = 0, end = 0;
  int step = 1;
  bool has_edges = false;
  bool leads = false;  // Whether it stores the results.
};

}  // namespace edgefuse::math

#endif
