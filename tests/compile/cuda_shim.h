// Enough of CUDA to run a generated kernel on the host. Its text goes in front of the kernel's. A
// block's threads are fibers, which yield at each shuffle and barrier; see cuda_on_host.cpp.
#ifndef EDGEFUSE_CUDA_SHIM_H
#define EDGEFUSE_CUDA_SHIM_H

/// The running thread, and its ways to meet the others.
struct ShimThread {
  struct {
    unsigned x;
  } thread, block;
  /// The whole warp takes part, and each lane gets the bits of the lane that it names.
  unsigned long long (*shuffle)(unsigned long long bits, unsigned lane);
  bool (*any)(bool vote);
  void (*barrier)();
  /// mma.sync, which the whole warp must call.
  void (*mma)(bool bf16, float* c, const unsigned* a, const unsigned* b);
};

#ifdef EDGEFUSE_SHIM_KERNEL
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define memcpy __builtin_memcpy
#define __shared__ static
#define threadIdx shim->thread
#define blockIdx shim->block

static const ShimThread* shim;

template <class T>
T from_lane(T value, unsigned lane) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = shim->shuffle(bits, lane);
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned /*all*/, T value, int distance) {
  return from_lane(value, threadIdx.x % 32 ^ distance);
}

template <class T>
T __shfl_sync(unsigned /*all*/, T value, int lane, int width) {
  return from_lane(value, threadIdx.x % 32 / width * width + lane);
}

static int __ffs(unsigned bits) { return __builtin_ffs(bits); }
static bool __any_sync(unsigned /*all*/, bool vote) { return shim->any(vote); }
static unsigned __ballot_sync(unsigned all, bool vote) {
  unsigned bits = vote ? 1U << threadIdx.x % 32 : 0;
  for (int distance = 1; distance < 32; distance *= 2) bits |= __shfl_xor_sync(all, bits, distance);
  return bits;
}
static void __syncthreads() { shim->barrier(); }

// What cuda_mma_support.cuh has only in PTX.
namespace edgefuse::math {

struct Unit;

static Unit* dynamic_shared() {
  alignas(16) static char bytes[EDGEFUSE_SHARED_BYTES + 1];
  return reinterpret_cast<Unit*>(bytes);
}

static int lane_anew() { return static_cast<int>(threadIdx.x % 32); }

static void prefetch_bytes(const void* from, unsigned /*bytes*/) {
  if (reinterpret_cast<unsigned long>(from) % 16 != 0) __builtin_trap();
}

static unsigned rounded_bits(float value, unsigned half, unsigned tie) {
  unsigned bits = 0;
  memcpy(&bits, &value, sizeof bits);
  if (__builtin_isnan(value)) bits = 0x7fc00000;
  return (bits + half - ((bits & tie) == 0 && tie != 0 ? 1 : 0)) & ~(2 * half - 1);
}

static unsigned to_tf32(float value) { return rounded_bits(value, 0x1000, 0); }

static unsigned to_bf16_pair(float low, float high) {
  return rounded_bits(low, 0x8000, 0x10000) >> 16 | rounded_bits(high, 0x8000, 0x10000);
}

template <bool kBf16>
void mma(float* c, const unsigned (&a)[4], unsigned b0, unsigned b1) {
  const unsigned b[] = {b0, b1};
  shim->mma(kBf16, c, a, b);
}

}  // namespace edgefuse::math
#endif

#endif
