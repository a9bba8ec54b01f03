#include "compile/own_kernel.h"

namespace edgefuse::testing {
namespace {

__global__ void reverse(const float* from, float* to, int64_t count) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[count - 1 - i];
}

}  // namespace

void reverse_on_gpu(const float* from, float* to, int64_t count, void* stream) {
  reverse<<<1, 128, 0, static_cast<cudaStream_t>(stream)>>>(from, to, count);
}

}  // namespace edgefuse::testing
