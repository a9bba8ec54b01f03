#include <edgefuse/core/cuda/jobs.cuh>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocks = 1024;

// Each block has a stretch of the edges, and takes it a thread's worth at a time.
template <class Use>
__device__ void for_each_edge(const LoopArgs& args, const Use& use) {
  const int64_t edges = args.edges.get(), stretch = (edges + gridDim.x - 1) / gridDim.x;
  const int64_t end = min(edges, (blockIdx.x + 1) * stretch);
  for (int64_t first = blockIdx.x * stretch; first < end; first += kThreads) {
    const int64_t edge = first + threadIdx.x;
    use(edge, edge < end && (!args.drops || args.sources[edge] != args.targets[edge]));
  }
}

__global__ void count_kept_kernel(LoopArgs args, int* kept) {
  int count = 0;
  for_each_edge(args, [&](int64_t /*edge*/, bool keeps) { count += __syncthreads_count(keeps); });
  if (threadIdx.x == 0) kept[blockIdx.x] = count;
}

__global__ void copy_kept_kernel(LoopArgs args, const int* kept) {
  __shared__ int before, total, of_warps[kThreads / 32];
  if (threadIdx.x == 0) before = total = 0;
  __syncthreads();
  for (unsigned block = threadIdx.x; block < gridDim.x; block += kThreads) {
    atomicAdd(&total, kept[block]);
    if (block < blockIdx.x) atomicAdd(&before, kept[block]);
  }
  __syncthreads();
  const auto write = [&](int64_t place, int source, int target, int64_t origin) {
    args.new_sources[place] = source;
    args.new_targets[place] = target;
    if (args.origins != nullptr) args.origins[place] = static_cast<int>(origin);
  };

  int next = before;
  for_each_edge(args, [&](int64_t edge, bool keeps) {
    const unsigned votes = __ballot_sync(~0U, keeps);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = __popc(votes);
    __syncthreads();
    int place = next + __popc(votes & ((1U << threadIdx.x % 32) - 1));
    for (unsigned warp = 0; warp < threadIdx.x / 32; ++warp) place += of_warps[warp];
    if (keeps) write(place, args.sources[edge], args.targets[edge], edge);
    next += __syncthreads_count(keeps);
  });
  const int added = args.adds ? args.nodes.get() : 0;
  const int64_t thread = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  for (int64_t node = thread; node < added; node += int64_t{gridDim.x} * kThreads)
    write(total + node, static_cast<int>(node), static_cast<int>(node), kNewEdge);
  if (thread == 0) *args.new_edges = total + added;
}

// The order of integer maxima cannot change their result.
__global__ void loop_origins_kernel(LoopArgs args) {
  const int64_t edge = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (edge >= args.edges.get() || args.sources[edge] != args.targets[edge]) return;
  int* const of_loops = args.origins + (*args.new_edges - args.nodes.get());
  atomicMax(of_loops + args.sources[edge], static_cast<int>(edge));
}

__global__ void walks_kernel(const __grid_constant__ Jobs<WalkArgs> jobs) {
  const WalkArgs& job = jobs.list[blockIdx.y];
  const int64_t set = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (set >= job.most_sets) return;
  int64_t count = 0;
  job.walks[set] = job.walk(set, count);
  if (set == 0) *job.count = count;
}

}  // namespace

void edit_loops(const LoopArgs& args) {
  const int64_t blocks =
      std::min((args.edges.most + args.nodes.most) / (2 * kThreads) + 1, kMostBlocks);
  const auto counts = Storage::allocate(blocks * 4, Device::cuda());
  auto* const kept = reinterpret_cast<int*>(counts->data());
  count_kept_kernel<<<blocks, kThreads, 0, stream()>>>(args, kept);
  copy_kept_kernel<<<blocks, kThreads, 0, stream()>>>(args, kept);
  if (args.drops && args.adds && args.origins != nullptr)
    loop_origins_kernel<<<args.edges.most / kThreads + 1, kThreads, 0, stream()>>>(args);
  check(cudaGetLastError(), "launching a kernel");
}

void plan_walks(std::span<const WalkArgs> all) {
  int64_t sets = 1;
  for (const WalkArgs& job : all) sets = std::max(sets, job.most_sets);
  launch_jobs(all, [&](const Jobs<WalkArgs>& jobs) {
    walks_kernel<<<dim3(ceil_div(sets, kThreads), jobs.count), kThreads, 0, stream()>>>(jobs);
  });
}

}  // namespace edgefuse::detail::cuda
