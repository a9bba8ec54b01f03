#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>

#include <edgefuse/core/cuda/jobs.cuh>
#include <edgefuse/core/kernels/shared_backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/tracing/profile_scope.h>

namespace edgefuse::detail {
namespace {

constexpr int kBlock = 256;
constexpr int kMapUnroll = 4;
constexpr int64_t kManyThreads = 1 << 18;

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * kBlock + threadIdx.x; }

template <class Task>
__global__ void each_kernel(Task task, int64_t count) {
  if (thread_number() < count) task(thread_number());
}

// Each thread takes four columns, `span` apart, and has all their loads in flight at once.
template <class Map>
__global__ void map_kernel(Map map, int64_t rows, int64_t columns, int64_t span) {
  const int64_t r = rows == 1 ? 0 : thread_number() / span;
  const int64_t first = thread_number() - r * span;
  if (r >= rows || first >= span) return;
  const auto row = map.row(r);
  decltype(row.value(0)) values[kMapUnroll];
#pragma unroll
  for (int i = 0; i < kMapUnroll; ++i) {
    values[i] = row.value(math::minimum(first + i * span, columns - 1));
  }
#pragma unroll
  for (int i = 0; i < kMapUnroll; ++i) {
    if (first + i * span < columns) row.store(first + i * span, values[i]);
  }
}

// `team` neighbouring threads share the terms of one result, and merge in a fixed order.
template <class Fold, class Out>
__global__ void fold_kernel(Fold fold, int64_t results, int64_t columns, int team, Out* out) {
  using State = typename Fold::State;
  const int64_t result = thread_number() >> (__ffs(team) - 1);
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  State total;
  if (result < results) {
    const int64_t r = result / columns;
    const int64_t column = result - r * columns;
    const auto row = fold.row(r);
    const int64_t stride = int64_t{kSumChunk} * team;
    for (int64_t chunk = row.begin + member; chunk < row.end; chunk += stride) {
      State part;
      const int64_t end = math::minimum(row.end, chunk + stride);
#pragma unroll 4
      for (int64_t k = chunk; k < end; k += team) part.merge(row.term(k, column));
      total.merge(part);
    }
  }
  for (int distance = team / 2; distance > 0; distance /= 2) {
    total.merge({__shfl_xor_sync(~0U, total.value, distance),
                 __shfl_xor_sync(~0U, total.position, distance)});
  }
  if (result < results && member == 0) out[result] = total.result();
}

// Each word has a byte and a flag. It arrives whole, so the host needs no fence to trust the byte.
__global__ void send_kernel(volatile uint16_t* to, const uint8_t* from) {
  to[threadIdx.x] = 0x100 | from[threadIdx.x];
}

// A lane looks at each check, and the first that failed reports.
__global__ void check_kernel(const __grid_constant__ cuda::Jobs<CheckArgs> jobs, Fault* fault) {
  const CheckArgs& job = jobs.list[min(threadIdx.x, jobs.count - 1)];
  const unsigned failed = __ballot_sync(~0U, *job.position < job.count);
  if (static_cast<int>(threadIdx.x) == __ffs(static_cast<int>(failed)) - 1)
    maps::raise_if_failed(job, *fault);
}

unsigned blocks_for(int64_t threads) { return static_cast<unsigned>(ceil_div(threads, kBlock)); }

struct CudaLauncher {
  static Device device() { return Device::cuda(); }

  template <class Task>
  static void each(const Task& task, int64_t count, int64_t /*steps*/) {
    each_kernel<<<blocks_for(count), kBlock, 0, cuda::stream()>>>(task, count);
    cuda::check(cudaGetLastError(), "launching a kernel");
  }

  template <class Map>
  static void map(const Map& kernel, int64_t rows, int64_t columns) {
    const int64_t span = ceil_div(columns, kMapUnroll);
    map_kernel<<<blocks_for(rows * span), kBlock, 0, cuda::stream()>>>(kernel, rows, columns, span);
    cuda::check(cudaGetLastError(), "launching a kernel");
  }

  template <class Fold, class Out>
  static void fold(const Fold& kernel, int64_t rows, int64_t columns, int64_t terms, Out* out) {
    // Wide rows keep a warp's loads together as they are; narrow ones need a team along the terms.
    // With results to spare, eight threads fill a memory sector and spend less on merging.
    const int64_t together = 8 * rows * columns > kManyThreads ? 8 : 32;
    int team = 1;
    while (team * columns < together && team < terms) team *= 2;
    // Few long sums, such as a bias's gradient, would otherwise leave most of the GPU idle.
    while (team < 32 && 16 * team <= terms && 2 * rows * columns * team <= kManyThreads) team *= 2;
    fold_kernel<<<blocks_for(rows * columns * team), kBlock, 0, cuda::stream()>>>(
        kernel, rows * columns, columns, team, out);
    cuda::check(cudaGetLastError(), "launching a kernel");
  }
};

template <class T>
T* pinned_zeros(size_t count) {
  cuda::check_selected_gpu();
  void* memory = nullptr;
  cuda::check(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped), "pinning memory");
  return static_cast<T*>(std::memset(memory, 0, count * sizeof(T)));
}

// Watching for them is quicker than the driver's wait, by 2 µs. That matters only after short work.
bool arrive_soon(std::span<volatile uint16_t> words) {
  const ProfileScope scope("wait for the GPU");
  const auto limit = std::chrono::steady_clock::now() + std::chrono::microseconds(250);
  for (const volatile uint16_t& word : words) {
    while (word == 0) {
      if (std::chrono::steady_clock::now() > limit) return false;
    }
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

class CudaBackend final : public SharedBackend<CudaLauncher> {
 public:
  CudaBackend() {
    std::byte* const all = pinned_zeros<std::byte>(kStagings * kStagingBytes);
    for (size_t i = 0; i < kStagings; ++i) stagings_[i].bytes = all + i * kStagingBytes;
  }

  std::string description() override { return cuda::properties().name; }

  void* allocate(size_t bytes) override {
    cuda::check_selected_gpu();
    void* data = nullptr;
    if (cudaMalloc(&data, bytes) == cudaSuccess) return data;
    if (const cudaError_t status = cudaGetLastError(); status != cudaErrorMemoryAllocation) {
      cuda::check(status, "allocating memory");
    }
    return nullptr;
  }

  void release(void* data) override { cudaFree(data); }

  // CUDA has staged pageable memory by the time that the call returns. It infers the direction, as
  // a tensor of the GPU may be pinned.
  void upload(void* to, const void* from, size_t bytes) override {
    cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda::stream()),
                "copying to the GPU");
  }

  // A loss or an accuracy comes back sooner if a kernel writes it to pinned memory.
  void download(void* to, const void* from, size_t bytes) override {
    const ProfileScope scope("read on the host");
    Staging& staging = own_staging();
    const std::scoped_lock lock(staging.mutex);
    if (bytes == 0 || 2 * bytes > kStagingBytes) {
      cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda::stream()),
                  "copying from the GPU");
      return synchronize();
    }
    const std::span words(reinterpret_cast<volatile uint16_t*>(staging.bytes), bytes);
    for (volatile uint16_t& word : words) word = 0;
    send_kernel<<<1, bytes, 0, cuda::stream()>>>(words.data(), static_cast<const uint8_t*>(from));
    cuda::check(cudaGetLastError(), "copying from the GPU");
    if (!arrive_soon(words) || fault_->message != 0) synchronize();
    for (size_t i = 0; i < bytes; ++i)
      static_cast<uint8_t*>(to)[i] = static_cast<uint8_t>(words[i]);
  }

  void synchronize() override {
    const ProfileScope scope("wait for the GPU");
    cuda::check(cudaStreamSynchronize(cuda::stream()), "waiting for the GPU");
    throw_if_faulted(*fault_);
  }

  void poll() override {
    if (fault_->message != 0) synchronize();
  }

  void* stream() override { return cuda::stream(); }
  void* use_stream(void* stream) override {
    return cuda::use_callers_stream(static_cast<cudaStream_t>(stream));
  }
  std::shared_ptr<void> new_stream() override { return cuda::new_stream(); }
  void before_reuse() override { cuda::order_callers_stream(/*after_ours=*/true); }
  void after_last_use() override { cuda::order_callers_stream(/*after_ours=*/false); }

  void aggregate(const EdgeArgs& args) override {
    if (!cuda::fits_a_sparse_matrix(args)) {
      SharedBackend::aggregate(args);
      return;
    }
    kernels += 2;
    cuda::aggregate(args);
  }

  void matmul(const MatmulArgs& args) override {
    ++kernels;
    cuda::matmul(args);
  }

  void grouped_matmul(const GroupedArgs& args) override {
    ++kernels;
    cuda::grouped_matmul(args);
  }

  void grouped_outer(const GroupedArgs& args) override {
    ++kernels;
    cuda::grouped_outer(args);
  }

  void scan(const ScanArgs& args) override {
    const Lines& lines = args.lines;
    if (!is_integer(args.dtype) || args.reverses || lines.elements() != lines.extent.most ||
        lines.extent.most <= tasks::kScanChunk || lines.extent.most > INT32_MAX)
      return SharedBackend::scan(args);
    ++kernels;
    cuda::scan_integers(args);
  }

  void sort(const SortArgs& args) override {
    const auto scratch = Storage::allocate(args.lines.elements() * 4, Device::cuda());
    visit<TypeFamily::Numbers>(args.dtype, [&]<class T>(T) {
      merge_sort<T>(args, reinterpret_cast<int32_t*>(scratch->data()),
                    [&](const auto& pass) { each(pass, args.lines.elements(), pass.ways); });
    });
  }

  void edit_loops(const LoopArgs& args) override {
    ++kernels;
    cuda::edit_loops(args);
  }

  void build_csr(std::span<const CsrArgs> jobs) override {
    ++kernels;
    cuda::build_csr(jobs);
  }

  void plan_walks(std::span<const WalkArgs> jobs) override {
    ++kernels;
    cuda::plan_walks(jobs);
  }

  void check(std::span<const CheckArgs> all) override {
    ++kernels;
    cuda::launch_jobs(all, [&](const cuda::Jobs<CheckArgs>& jobs) {
      check_kernel<<<1, 32, 0, cuda::stream()>>>(jobs,
                                                 all[0].fault != nullptr ? all[0].fault : fault_);
    });
  }

  void zero_padding(std::span<const PadArgs> jobs) override {
    ++kernels;
    cuda::zero_padding(jobs);
  }

  void copy(std::span<const CopyArgs> jobs) override {
    kernels += jobs.empty() ? 0 : 1;
    cuda::copy(jobs);
  }

  bool differ(std::span<const CompareArgs> pairs) override {
    Staging& staging = own_staging();
    const std::scoped_lock lock(staging.mutex);
    bool* const found = new (staging.bytes) bool(false);
    ++kernels;
    cuda::compare(pairs, found);
    synchronize();
    return *found;
  }

 private:
  static constexpr size_t kStagingBytes = 512, kStagings = 32;
  struct Staging {
    std::byte* bytes = nullptr;
    std::mutex mutex;
  };

  // Threads take them in turn, so that one seldom waits for another's stream.
  Staging& own_staging() {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t number = threads++;
    return stagings_[number % kStagings];
  }

  // Kernels write it in host memory, so that looking at it costs nothing.
  Fault* fault_ = pinned_zeros<Fault>(1);
  std::array<Staging, kStagings> stagings_;
};

}  // namespace

std::shared_ptr<void> pinned_memory(size_t bytes) {
  cuda::stream();  // Made now, while the right GPU is selected.
  return {pinned_zeros<std::byte>(bytes), [](void* memory) {
            cudaStreamSynchronize(cuda::unchecked_stream());
            cudaFreeHost(memory);
          }};
}

Backend& cuda_backend() {
  static auto* const instance = new CudaBackend;  // Outlives tensors in static storage.
  return *instance;
}

}  // namespace edgefuse::detail
