#include <edgefuse/core/cuda/jobs.cuh>
#include <edgefuse/core/layout.h>

// What prepares a program's memory: its arguments, its counts, and the padding after its rows.
namespace edgefuse::detail::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocks = 2048;

__global__ void copy_kernel(const __grid_constant__ Jobs<CopyArgs> jobs) {
  const CopyArgs& job = jobs.list[blockIdx.y];
  const int64_t thread = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (job.from == nullptr) {
    if (thread == 0) *static_cast<int64_t*>(job.to) = job.number;
    return;
  }
  const int64_t whole = job.bytes / 16;
#pragma unroll 4
  for (int64_t i = thread; i < whole; i += int64_t{gridDim.x} * kThreads)
    static_cast<uint4*>(job.to)[i] = __ldg(static_cast<const uint4*>(job.from) + i);
  if (const int64_t i = whole * 16 + thread; i < job.bytes)
    static_cast<char*>(job.to)[i] = static_cast<const char*>(job.from)[i];
}

__global__ void zero_kernel(const __grid_constant__ Jobs<PadArgs> jobs) {
  const PadArgs& job = jobs.list[blockIdx.y];
  const int64_t thread = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  for (int64_t i = *job.count * job.row_bytes / 4 + thread; i < job.capacity * job.row_bytes / 4;
       i += int64_t{gridDim.x} * kThreads)
    static_cast<int*>(job.out)[i] = 0;
}

}  // namespace

void copy(std::span<const CopyArgs> all) {
  int64_t bytes = 0;
  for (const CopyArgs& job : all) bytes = std::max(bytes, job.bytes);
  const int64_t blocks = std::min(bytes / (64 * kThreads) + 1, kMostBlocks);
  launch_jobs(all, [&](const Jobs<CopyArgs>& jobs) {
    copy_kernel<<<dim3(blocks, jobs.count), kThreads, 0, stream()>>>(jobs);
  });
}

void zero_padding(std::span<const PadArgs> all) {
  constexpr unsigned kBlocks = 256;
  launch_jobs(all, [](const Jobs<PadArgs>& jobs) {
    zero_kernel<<<dim3(kBlocks, jobs.count), kThreads, 0, stream()>>>(jobs);
  });
}

}  // namespace edgefuse::detail::cuda
