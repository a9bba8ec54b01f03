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
template <class T> constexpr bool kIsBf16 = false;
template <> inline constexpr bool kIsBf16<Bf16> = true;
template <bool kFirst, class A, class B> struct Choose { using Type = A; };
template <class A, class B> struct Choose<false, A, B> { using Type = B; };
// clang-format on

/// Reduces among the lanes whose numbers differ in the bits from kFrom to below kTo. Whole warps
/// take every branch together, so that all lanes reach each shuffle.
template <class Reducer, int kFrom, int kTo, class T>
__device__ __forceinline__ T butterfly(T value) {
#pragma unroll
  for (int distance = kFrom; distance < kTo; distance *= 2) {
    value = Reducer::of(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

// Programmatic dependent launch: the next kernel starts now, and waits for this one by itself. A
// block allows that only after its rows, since waiting blocks would take the places of working
// ones.
// clang-format off
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
__device__ inline void let_the_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
__device__ inline void wait_for_earlier_kernels() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
#else
__device__ inline void let_the_next_kernel_start() {}
__device__ inline void wait_for_earlier_kernels() {}
#endif
// clang-format on

// What passes by only once is marked to leave the cache first, so that gathered rows can stay.
template <bool kOnce, class T>
__device__ __forceinline__ T read(const T* from) {
#ifdef __CUDA_ARCH__
  if constexpr (kOnce && sizeof(T) == sizeof(uint4)) {
    const uint4 bits = __ldcs(reinterpret_cast<const uint4*>(from));
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
#endif
  return *from;
}

template <bool kOnce, class T>
__device__ __forceinline__ void write(T* to, const T& value) {
#ifdef __CUDA_ARCH__
  if constexpr (kOnce && sizeof(T) == sizeof(uint4)) {
    uint4 bits;
    memcpy(&bits, &value, sizeof bits);
    __stcs(reinterpret_cast<uint4*>(to), bits);
    return;
  }
#endif
  *to = value;
}

struct alignas(16) Four {
  float values[4];
};

/// Calls with one address become one load.
__device__ __forceinline__ Four read_four(const float* from) {
  return *reinterpret_cast<const Four*>(from);
}

/// The channels of one thread. kLanes neighbouring threads share a tile of them, in kSteps steps of
/// kVector adjacent ones. A thread that is past the end repeats the last, and stores nothing.
template <class Int, int kLanes, int kVector, int kSteps, Int kChannels>
struct Lanes {
  static constexpr int kStep = kLanes * kVector;
  static constexpr bool kExact = kChannels % (kStep * kSteps) == 0;

  // Pairs of bfloat16 travel as whole words, and each is then one instruction from a float.
  template <class T>
  struct alignas(sizeof(T) * kVector < 16 ? sizeof(T) * kVector : 16) Pack {
    static constexpr bool kPairs = kIsBf16<T> && kVector > 1;
    typename Choose<kPairs, U32, T>::Type values[kPairs ? kVector / 2 : kVector];
  };

  template <class T, class Stored>
  __device__ static T element(const Pack<Stored>& pack, int k) {
    if constexpr (Pack<Stored>::kPairs) {
      const U32 pair = pack.values[k / 2];
      return float_from_bits(static_cast<int>(k % 2 == 0 ? pair << 16 : pair & 0xffff0000U));
    } else {
      return static_cast<T>(pack.values[k]);
    }
  }

  __device__ explicit Lanes(Int tile)
      : first(tile * (kStep * kSteps) + static_cast<int>(threadIdx.x % kLanes) * kVector) {}

  __device__ bool has(int i) const { return kExact || first + i / kVector * kStep < kChannels; }

  __device__ Int channel(int i) const {
    return (has(i) ? first + i / kVector * kStep : kChannels - kVector) + i % kVector;
  }

  /// Gives zeros unless `wanted`.
  template <bool kOnce = false, class T, class Stored>
  __device__ void load(T (&to)[kSteps * kVector], const Stored* from, bool wanted = true) const {
#pragma unroll
    for (int i = 0; i < kSteps * kVector; i += kVector) {
      Pack<Stored> pack = {};
      if (wanted) pack = read<kOnce>(reinterpret_cast<const Pack<Stored>*>(from + channel(i)));
#pragma unroll
      for (int k = 0; k < kVector; ++k) to[i + k] = element<T>(pack, k);
    }
  }

  template <class Stored>
  __device__ void prefetch(const Stored* from) const {
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int i = 0; i < kSteps * kVector; i += kVector)
      asm volatile("prefetch.global.L2 [%0];" : : "l"(from + channel(i)));
#endif
  }

  template <bool kOnce = false, class T, class Stored>
  __device__ void store(Stored* to, const T (&from)[kSteps * kVector]) const {
#pragma unroll
    for (int i = 0; i < kSteps * kVector; i += kVector) {
      Stored values[kVector];
#pragma unroll
      for (int k = 0; k < kVector; ++k) values[k] = static_cast<Stored>(from[i + k]);
      Pack<Stored> pack;
      memcpy(&pack, values, sizeof pack);
      if (has(i)) write<kOnce>(reinterpret_cast<Pack<Stored>*>(to + channel(i)), pack);
    }
  }

  template <class Reducer, class T>
  __device__ static T reduce(T value) {
    return butterfly<Reducer, 1, kLanes>(value);
  }

  Int first;
};

/// kEdges edges of a row, from `next` on. What differs between edges but not between channels is
/// computed once, each lane taking other edges for its own, and then spread to the rest.
template <class Int, int kLanes, int kEdges>
struct Batch {
  static constexpr int kOwners = kLanes < kEdges ? kLanes : kEdges;
  static constexpr int kOwn = kEdges / kOwners;

  __device__ Batch(Int next, Int end) : left(end - next) {
#pragma unroll
    for (int u = 0; u < kOwn; ++u) edge[u] = owns(u) ? next + place(u) : 0;
  }

  __device__ static int place(int u) {
    return u * kOwners + static_cast<int>(threadIdx.x % kOwners);
  }
  __device__ bool has(int e) const { return e < left; }
  __device__ bool owns(int u) const { return has(place(u)); }

  template <class T>
  __device__ void load(T (&own)[kOwn], const T* from) const {
#pragma unroll
    for (int u = 0; u < kOwn; ++u) own[u] = owns(u) ? from[edge[u]] : T(0);
  }

  /// Hands over what was loaded for the batch before this one, and loads this one's in its place.
  template <class T>
  __device__ void refill(T (&own)[kOwn], T (&waiting)[kOwn], const T* from) const {
#pragma unroll
    for (int u = 0; u < kOwn; ++u) own[u] = waiting[u];
    load(waiting, from);
  }

  template <class T>
  __device__ static void spread(T (&all)[kEdges], const T (&own)[kOwn]) {
#pragma unroll
    for (int e = 0; e < kEdges; ++e) {
      all[e] =
          kOwners == 1 ? own[e / kOwners] : __shfl_sync(~0U, own[e / kOwners], e % kOwners, kLanes);
    }
  }

  /// A bit for each edge that exists and whose factor is not 0.
  template <class T>
  __device__ U32 kept(const T (&factors)[kOwn]) const {
    U32 bits = 0;
#pragma unroll
    for (int u = 0; u < kOwn; ++u) {
      const bool keeps = owns(u) && factors[u] != 0;
      const U32 votes =
          kOwners == 1 ? keeps : __ballot_sync(~0U, keeps) >> (threadIdx.x % 32 / kLanes * kLanes);
      bits |= (votes & ((1U << kOwners) - 1)) << (u * kOwners);
    }
    return bits;
  }

  /// Reduces each edge's parts across the lanes, for its owner. Each exchange halves the edges that
  /// a lane is concerned with, so all of them take about as many shuffles as one.
  template <class Reducer, class T>
  __device__ static void reduce_each(T (&own)[kOwn], T (&parts)[kEdges]) {
#pragma unroll
    for (int u = 0; u < kOwn; ++u) {
      T* part = parts + u * kOwners;
#pragma unroll
      for (int half = kOwners / 2; half > 0; half /= 2) {
        const bool upper = (threadIdx.x & half) != 0;
#pragma unroll
        for (int e = 0; e < half; ++e) {
          const T low = part[e];
          const T high = part[e + half];
          part[e] = Reducer::of(upper ? high : low, __shfl_xor_sync(~0U, upper ? low : high, half));
        }
      }
      own[u] = butterfly<Reducer, kOwners, kLanes>(part[0]);
    }
  }

  template <class Reducer, class T>
  __device__ static T among_owners(T value) {
    return butterfly<Reducer, 1, kOwners>(value);
  }

  /// Raises `peak` to the largest score, and gives the factor that corrects sums relative to it.
  template <class T>
  __device__ T raise(T& peak, const T (&scores)[kOwn]) const {
    const T before = peak;
#pragma unroll
    for (int u = 0; u < kOwn; ++u) {
      if (owns(u)) peak = Max::of(peak, scores[u]);
    }
    peak = among_owners<Max>(peak);
    return exp(before - peak);
  }

  Int left;
  Int edge[kOwn];  // Past the end it is 0, which exists if any row has edges.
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

/// For a kernel's epilogues: the row that each set of kWidth threads has stored, or -1.
__device__ inline int* noted_rows() { return static_cast<int*>(block_scratch()); }

template <int kWidth>
__device__ __forceinline__ void note_row(int row) {
  if (threadIdx.x % kWidth == 0) noted_rows()[threadIdx.x / kWidth] = row;
}

/// Zeroes data[begin, end), with the threads of all `blocks`.
template <class T>
__device__ void zero(T* data, long long begin, long long end, long long block, long long blocks) {
  for (long long i = begin + block * kThreads + threadIdx.x; i < end; i += blocks * kThreads)
    data[i] = T(0.0F);
}

/// What one set of threads does: its share of the edges of a row that `sets` work on. This is also
/// the layout of a plan's entries.
struct alignas(16) Walk {
  int row;  // -1 for an idle set, which must still join its warp's shuffles.
  int begin;
  int end;
  int sets;
};

/// The walk of set number `set` where there is no plan, and every row has as many sets.
template <int kSets, class Int>
__device__ Walk even_walk(const int* row_pointers, Int rows, Int set) {
  const Int row = set / kSets;
  if (row >= rows) return {-1, 0, 0, kSets};
  return {static_cast<int>(row), row_pointers[row], row_pointers[row + 1], kSets};
}

}  // namespace edgefuse::math

#endif
