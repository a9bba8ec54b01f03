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

static bool __any_sync(unsigned /*all*/, bool vote) { return shim->any(vote); }
static unsigned __ballot_sync(unsigned all, bool vote) {
  unsigned bits = vote ? 1U << threadIdx.x % 32 : 0;
  for (int distance = 1; distance < 32; distance *= 2) bits |= __shfl_xor_sync(all, bits, distance);
  return bits;
}
static void __syncthreads() { shim->barrier(); }
#endif

#endif
