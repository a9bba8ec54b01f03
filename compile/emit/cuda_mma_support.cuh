// Tensor cores, as a warpgroup of 128 threads uses them. On sm_90 that is one instruction, wgmma.
// Elsewhere each warp does its part with mma.sync, on the same layouts. Generated tile kernels
// embed this text after cuda_support.cuh.
#ifndef EDGEFUSE_CUDA_MMA_SUPPORT_CUH
#define EDGEFUSE_CUDA_MMA_SUPPORT_CUH

namespace edgefuse::math {

constexpr int kGroupThreads = 128, kGroups = kThreads / kGroupThreads;

/// 16 bytes along the terms of a product: four tf32, or four pairs of bfloat16. A step takes two.
struct alignas(16) Unit {
  U32 words[4];
};

#ifdef __CUDA_ARCH__
__device__ inline Unit* dynamic_shared() {
  extern __shared__ Unit units[];
  return units;
}

/// The lane's number. The compiler cannot see that it stays the same, and so does not load all
/// biases into registers ahead of the loop over tiles.
__device__ __forceinline__ int lane_anew() {
  U32 thread = threadIdx.x;
  asm volatile("" : "+r"(thread));
  return thread % 32;
}

__device__ __forceinline__ U32 to_tf32(float value) {
  U32 bits;
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
  return bits;
}

__device__ __forceinline__ U32 to_bf16_pair(float low, float high) {
  U32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

// clang-format off
#define EF_MMA(shape_and_types)                                                                      \
  asm("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                               \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
// clang-format on

/// c [16, 8] += a · b, where each word of a and b is a tf32 or a pair of bfloat16.
template <bool kBf16>
__device__ __forceinline__ void mma(float* c, const U32 (&a)[4], U32 b0, U32 b1) {
  if constexpr (kBf16) {
    EF_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  } else {
    EF_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  }
}

__device__ __forceinline__ void prefetch_bytes(const void* from, U32 bytes) {
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x % 32 == 0 && bytes >= 16)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(from), "r"(bytes & ~15U));
#else
  for (U32 byte = threadIdx.x % 32 * 32; byte < bytes; byte += 32 * 32)
    asm volatile("prefetch.global.L2 [%0];" : : "l"(static_cast<const char*>(from) + byte));
#endif
}
#endif  // Elsewhere, the tests' shim supplies those.

/// The compiler sees that all lanes of a warp get the same.
__device__ __forceinline__ int warpgroup() {
  return __shfl_sync(~0U, int(threadIdx.x) / kGroupThreads, 0, 32);
}

/// An operand in shared memory. Its rows follow one another, a Unit of each, and kStride units on
/// come their next terms.
template <int kStride>
struct SharedMatrix {
  __device__ SharedMatrix from(int row, int unit) const { return {units + unit * kStride + row}; }
  __device__ U32& word(int row, int unit, int place) const {
    return from(row, unit).units->words[place];
  }

  Unit* units;
};

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)

/// The instruction names each of its registers, so the emitter prints those that a kernel needs.
template <int kCount>
struct Wgmma;

// With no swizzle: the address, the step along the terms and the step over 8 rows, in units.
template <int kStride>
__device__ __forceinline__ U64 operand(const SharedMatrix<kStride>& matrix) {
  return U32(__cvta_generic_to_shared(matrix.units)) / 16 + (U32(kStride) << 16) | U64(8) << 32;
}
__device__ __forceinline__ const auto& operand(const U32 (&registers)[4]) { return registers; }

/// Several lie between begin_products() and end_products(), and are done after wait_for_products().
template <bool kBf16, int kCount, class Left, int kStride>
__device__ __forceinline__ void multiply(float (&sums)[kCount], const Left& left,
                                         SharedMatrix<kStride> right, bool adds) {
  Wgmma<kCount>::run(sums, operand(left), operand(right), adds);
}

// These keep the compiler from moving the registers' other uses in among the instructions.
__device__ __forceinline__ void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
__device__ __forceinline__ void pin(U32& value) { asm volatile("" : "+r"(value)::"memory"); }
template <class T, int kCount>
__device__ __forceinline__ void pin(T (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) pin(values[i]);
}

template <class... Registers>
__device__ __forceinline__ void begin_products(Registers&... registers) {
  (pin(registers), ...);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void end_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <class Sums>
__device__ __forceinline__ void wait_for_products(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

/// A barrier, after which tensor cores see what the block has written to shared memory.
__device__ __forceinline__ void publish_operands() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
}

#else

/// One step of sums [64, 2 kCount] = left · rightᵀ, plus the sums so far if it `adds`. Lane 4 g + t
/// has rows g and g + 8 of its warp's 16, and the columns 2 t and 2 t + 1 of every 8.
template <bool kBf16, int kCount, int kStride>
__device__ __forceinline__ void multiply(float (&sums)[kCount], const U32 (&left)[4],
                                         SharedMatrix<kStride> right, bool adds) {
  const int lane = lane_anew();
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    if (!adds) sums[i] = sums[i + 1] = sums[i + 2] = sums[i + 3] = 0;
    mma<kBf16>(sums + i, left, right.word(2 * i + lane / 4, 0, lane % 4),
               right.word(2 * i + lane / 4, 1, lane % 4));
  }
}

template <bool kBf16, int kCount, int kLeftStride, int kStride>
__device__ __forceinline__ void multiply(float (&sums)[kCount], SharedMatrix<kLeftStride> left,
                                         SharedMatrix<kStride> right, bool adds) {
  const int row = threadIdx.x % kGroupThreads / 32 * 16 + threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const U32 own[] = {left.word(row, 0, t), left.word(row + 8, 0, t), left.word(row, 1, t),
                     left.word(row + 8, 1, t)};
  multiply<kBf16>(sums, own, right, adds);
}

template <class... Registers>
__device__ void begin_products(Registers&... /*registers*/) {}
__device__ inline void end_products() {}
template <class Sums>
__device__ void wait_for_products(Sums& /*sums*/) {}
__device__ inline void publish_operands() { __syncthreads(); }

#endif

}  // namespace edgefuse::math

#endif
