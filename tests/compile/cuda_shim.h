// Enough of CUDA to run a generated kernel on the host. Its text goes in front of the kernel's. A
// block's threads are fibers, which yield at each shuffle and barrier; see cuda_on_host.cpp.
#ifndef EDGEFUSE_CUDA_SHIM_H
#define EDGEFUSE_CUDA_SHIM_H

/// The running thread, and its ways to meet the others.
struct ShimThread {
  struct {
    unsigned x;
  } thread, block;
  unsigned long long (*shuffle)(unsigned mask, unsigned long long bits, int distance);
  bool (*barrier)(bool vote);
};

#ifdef EDGEFUSE_SHIM_KERNEL
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define threadIdx shim->thread
#define blockIdx shim->block

static const ShimThread* shim;

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = shim->shuffle(mask, bits, distance);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

static int __syncthreads_or(int vote) { return shim->barrier(vote != 0); }
static void __syncthreads() { shim->barrier(false); }
#endif

#endif
