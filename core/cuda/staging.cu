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

__global__ void compare_kernel(const __grid_constant__ Jobs<CompareArgs> jobs, bool* differ) {
  const CompareArgs& job = jobs.list[blockIdx.y];
  const int64_t thread = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  const int64_t threads = int64_t{gridDim.x} * kThreads;
  const auto starts =
      reinterpret_cast<uintptr_t>(job.first) | reinterpret_cast<uintptr_t>(job.second);
  const int64_t whole = starts % 16 == 0 ? job.bytes / 16 : 0;
  unsigned bits = 0;
#pragma unroll 4
  for (int64_t i = thread; i < whole; i += threads) {
    const uint4 a = __ldg(static_cast<const uint4*>(job.first) + i);
    const uint4 b = __ldg(static_cast<const uint4*>(job.second) + i);
    bits |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
  }
  for (int64_t i = whole * 16 + thread; i < job.bytes; i += threads)
    bits |= static_cast<const char*>(job.first)[i] ^ static_cast<const char*>(job.second)[i];
  if (bits != 0) *differ = true;
}

template <class Job>
int64_t blocks_for_the_largest(std::span<const Job> all) {
  int64_t bytes = 0;
  for (const Job& job : all) bytes = std::max(bytes, job.bytes);
  return std::min(bytes / (64 * kThreads) + 1, kMostBlocks);
}

}  // namespace

void copy(std::span<const CopyArgs> all) {
  launch_jobs(all, [blocks = blocks_for_the_largest(all)](const Jobs<CopyArgs>& jobs) {
    copy_kernel<<<dim3(blocks, jobs.count), kThreads, 0, stream()>>>(jobs);
  });
}

void compare(std::span<const CompareArgs> all, bool* differ) {
  launch_jobs(all, [&, blocks = blocks_for_the_largest(all)](const Jobs<CompareArgs>& jobs) {
    compare_kernel<<<dim3(blocks, jobs.count), kThreads, 0, stream()>>>(jobs, differ);
  });
}

void zero_padding(std::span<const PadArgs> all) {
  constexpr unsigned kBlocks = 256;
  launch_jobs(all, [](const Jobs<PadArgs>& jobs) {
    zero_kernel<<<dim3(kBlocks, jobs.count), kThreads, 0, stream()>>>(jobs);
  });
}

}  // namespace edgefuse::detail::cuda
