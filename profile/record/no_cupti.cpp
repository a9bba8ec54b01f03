// Takes the place of cupti.cpp and nvtx.cpp where the CUDA toolkit, or that part of it, is missing.

#include <edgefuse/core/fail.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/profile/record/gpu_activity.h>

namespace edgefuse {

std::unique_ptr<detail::GpuActivity> detail::watch_gpu() {
  fail("cannot record the GPU's kernels: edgefuse was built without the CUDA toolkit's CUPTI");
}

NvtxRanges::NvtxRanges() {
  fail("cannot make NVTX ranges: edgefuse was built without the CUDA toolkit's NVTX");
}

}  // namespace edgefuse
