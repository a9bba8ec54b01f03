// Stands in for the GPU's parts in a build without CUDA, where no tensor can be on one.

#include <edgefuse/compile/run/capture.h>
#include <edgefuse/compile/serve/gpu_queue.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {

Target cuda_target() { fail("cannot compile for the GPU: {}", cuda_problem()); }

CapturedGraph capture(size_t /*first*/, size_t /*last*/, int64_t /*times*/,
                      const std::function<void(size_t)>& /*launch*/) {
  fail("cannot capture a CUDA graph: {}", cuda_problem());
}

std::unique_ptr<GpuQueue> GpuQueue::make(std::optional<void*> /*stream*/) {
  fail("cannot make a CUDA stream: {}", cuda_problem());
}

}  // namespace edgefuse::detail
