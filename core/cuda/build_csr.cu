#include <algorithm>
#include <bit>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <edgefuse/core/cuda/jobs.cuh>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>

// A small relation is sorted by one block, and several of them in one launch: CUB would take a
// dozen launches for each. The scan of integers is here too, since CUB takes long to compile.
namespace edgefuse::detail::cuda {
namespace {

constexpr int kThreads = 1024;
constexpr int kWarps = kThreads / 32;
constexpr int kDigits = 256;
constexpr int kAhead = 4;  // Loads that a thread has in flight.
constexpr int64_t kMostInOneBlock = 1 << 15;

// Falls as the degree grows: exactly up to 32, then in 16 steps an octave. A power of two is the
// largest degree of its step. The last digit is left for padding.
__device__ int degree_digit(int degree) {
  const int octave = 31 - __clz(degree - 1);
  const int step =
      degree <= 32 ? degree : 33 + 16 * (octave - 5) + ((degree - 1) >> (octave - 4) & 15);
  return max(kDigits - 2 - step, 0);
}

struct Tallies {
  int before[kWarps][kDigits];  // Of each digit: how many the warps before this one have.
  int starts[kDigits];
  int totals[kDigits / 32];
};

__device__ void sum_tallies(Tallies& tallies) {
  const int digit = static_cast<int>(threadIdx.x), lane = digit % 32;
  int own = 0, through = 0;
  if (digit < kDigits) {
    for (auto& of_warp : tallies.before) {
      const int count = of_warp[digit];
      of_warp[digit] = own;
      own += count;
    }
    through = own;
    for (int distance = 1; distance < 32; distance *= 2) {
      const int earlier = __shfl_up_sync(~0U, through, distance);
      if (lane >= distance) through += earlier;
    }
    if (lane == 31) tallies.totals[digit / 32] = through;
  }
  __syncthreads();
  if (digit < kDigits) {
    for (int warp = 0; warp < digit / 32; ++warp) through += tallies.totals[warp];
    tallies.starts[digit] = through - own;
  }
  __syncthreads();
}

// One stable pass of a radix sort, of `from`, or of 0, 1, ... if that is null. Each warp has a
// stretch of its own.
template <class DigitOf>
__device__ void sort_by_digit(int count, const int* from, int* to, Tallies& tallies,
                              const DigitOf& digit_of) {
  const int warp = static_cast<int>(threadIdx.x) / 32, lane = static_cast<int>(threadIdx.x) % 32;
  const int stretch = (count + kThreads - 1) / kThreads * 32;
  const int end = min(count, (warp + 1) * stretch);
  int* const next = tallies.before[warp];
  const auto for_each_item = [&](const auto& use) {
    for (int first = warp * stretch; first < end; first += 32 * kAhead) {
      int items[kAhead], digits[kAhead];
#pragma unroll
      for (int u = 0; u < kAhead; ++u) {
        const int place = min(first + 32 * u + lane, end - 1);
        items[u] = from != nullptr ? from[place] : place;
      }
#pragma unroll
      for (int u = 0; u < kAhead; ++u) digits[u] = digit_of(items[u]);
#pragma unroll
      for (int u = 0; u < kAhead; ++u) use(items[u], first + 32 * u + lane < end ? digits[u] : -1);
    }
  };

  for (int digit = lane; digit < kDigits; digit += 32) next[digit] = 0;
  __syncwarp();
  for_each_item([&](int /*item*/, int digit) {
    if (digit >= 0) atomicAdd(next + digit, 1);
  });
  __syncthreads();
  sum_tallies(tallies);
  for_each_item([&](int item, int digit) {
    const unsigned alike = __match_any_sync(~0U, digit);
    const int rank = __popc(alike & ((1U << lane) - 1));
    if (digit >= 0) to[tallies.starts[digit] + next[digit] + rank] = item;
    __syncwarp();
    if (digit >= 0 && rank == 0) next[digit] += __popc(alike);
    __syncwarp();
  });
  __syncthreads();
}

struct SmallCsr : CsrArgs {
  int* scratch = nullptr;
};

__device__ void rank_rows(const CsrArgs& job, Tallies& tallies) {
  const int* const pointers = job.row_pointers;
  sort_by_digit(job.segments.get(), nullptr, job.ranking + kRankingHeader, tallies,
                [&](int row) { return degree_digit(pointers[row + 1] - pointers[row]); });
  if (threadIdx.x < kRankingHeader)
    job.ranking[threadIdx.x] = tallies.starts[degree_digit(1 << threadIdx.x)];
}

__global__ void __launch_bounds__(kThreads)
    small_ranking_kernel(const __grid_constant__ Jobs<CsrArgs> jobs) {
  __shared__ Tallies tallies;
  rank_rows(jobs.list[blockIdx.x], tallies);
}

__global__ void __launch_bounds__(kThreads)
    small_csr_kernel(const __grid_constant__ Jobs<SmallCsr> jobs) {
  __shared__ Tallies tallies;
  const SmallCsr& job = jobs.list[blockIdx.x];
  const int segments = job.segments.get(), elements = segments > 0 ? job.elements.get() : 0;
  const int thread = static_cast<int>(threadIdx.x);
  const int* const index = job.index;
  int* const pointers = job.row_pointers;

  const auto low_digit = [&](int element) { return index[element] % kDigits; };
  if (segments < kDigits) {
    sort_by_digit(elements, nullptr, job.permutation, tallies, low_digit);
    if (thread <= segments) pointers[thread] = tallies.starts[thread];
    for (int i = elements + thread; i < job.elements.get(); i += kThreads) job.permutation[i] = i;
  } else {
    sort_by_digit(elements, nullptr, job.scratch, tallies, low_digit);
    sort_by_digit(elements, job.scratch, job.permutation, tallies,
                  [&](int element) { return index[element] / kDigits; });
    // A place in the order begins each segment after that of the place before, up to its own.
    for (int first = thread; first <= elements; first += kThreads * kAhead) {
      int previous[kAhead], own[kAhead];
#pragma unroll
      for (int u = 0; u < kAhead; ++u) {
        const int place = min(first + u * kThreads, elements);
        previous[u] = place > 0 ? index[job.permutation[place - 1]] : -1;
        own[u] = place < elements ? index[job.permutation[place]] : segments;
      }
#pragma unroll
      for (int u = 0; u < kAhead && first + u * kThreads <= elements; ++u) {
        for (int row = previous[u] + 1; row <= own[u]; ++row) pointers[row] = first + u * kThreads;
      }
    }
  }
  if (job.ranking == nullptr) return;
  __syncthreads();
  rank_rows(job, tallies);
}

// Padding gets a key that sorts last.
__global__ void keys_kernel(CsrArgs job, bool of_rows, int count, int* keys, int* numbers) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  numbers[i] = static_cast<int>(i);
  if (of_rows) {
    keys[i] = i < job.segments.get() ? degree_digit(job.row_pointers[i + 1] - job.row_pointers[i])
                                     : kDigits - 1;
  } else {
    keys[i] = i < job.elements.get() ? job.index[i] : static_cast<int>(job.segments.most);
  }
}

// Finds by bisection where each segment begins, or each power of two among the degrees.
__global__ void starts_kernel(const int* keys, int count, bool of_rows, int wanted, int* starts) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= wanted) return;
  const int key = of_rows ? degree_digit(1 << i) : static_cast<int>(i);
  int low = 0;
  for (int high = count; low < high;) {
    const int middle = low + (high - low) / 2;
    const bool before = keys[middle] < key;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  starts[i] = low;
}

// Sorts the job's elements by segment, or its rows by degree. CUB's radix sort is stable, and can
// be captured.
void sort_large(const CsrArgs& job, bool of_rows) {
  const auto count = static_cast<int>(of_rows ? job.segments.most : job.elements.most);
  const auto columns = Storage::allocate(3 * int64_t{count} * 4, Device::cuda());
  auto* numbers = reinterpret_cast<int*>(columns->data());
  int *keys = numbers + count, *sorted_keys = keys + count;
  keys_kernel<<<count / 256 + 1, 256, 0, stream()>>>(job, of_rows, count, keys, numbers);
  check(cudaGetLastError(), "launching a kernel");

  const auto largest = static_cast<uint32_t>(of_rows ? kDigits - 1 : job.segments.most);
  int* const order = of_rows ? job.ranking + kRankingHeader : job.permutation;
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, numbers, order, count,
                                          0, static_cast<int>(std::bit_width(largest)), stream()),
          "sorting edges");
  };
  sort(nullptr);  // Only sets `bytes`.
  sort(Storage::allocate(static_cast<int64_t>(bytes), Device::cuda())->data());

  const auto wanted = static_cast<int>(of_rows ? kRankingHeader : job.segments.most + 1);
  starts_kernel<<<wanted / 256 + 1, 256, 0, stream()>>>(sorted_keys, count, of_rows, wanted,
                                                        of_rows ? job.ranking : job.row_pointers);
  check(cudaGetLastError(), "launching a kernel");
}

// A thread does the rows that begin at its edge, and its own row if that lies outside all edges'.
__global__ void sorted_pointers_kernel(const __grid_constant__ Jobs<CsrArgs> jobs) {
  const CsrArgs& job = jobs.list[blockIdx.y];
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int edges = job.elements.get();
  const int* const targets = job.sorted_targets;
  if (i <= job.segments.most) {
    if (edges == 0 || i <= targets[0]) job.row_pointers[i] = 0;
    if (edges > 0 && i > targets[edges - 1]) job.row_pointers[i] = edges;
  }
  if (i == 0 || i >= edges) return;
  for (int row = targets[i - 1] + 1, last = targets[i]; row <= last; ++row)
    job.row_pointers[row] = static_cast<int>(i);
}

// A source's edges are its own neighbours' the other way round, so those tell each one's rank.
__global__ void sorted_order_kernel(const __grid_constant__ Jobs<CsrArgs> jobs) {
  const CsrArgs& job = jobs.list[blockIdx.y];
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= job.elements.get()) return;
  const int edge = static_cast<int>(i), source = job.index[edge], target = job.sorted_targets[edge];
  int place = edge;
  if (job.index != job.sorted_targets) {
    const int end = job.row_pointers[source + 1];
    place = job.row_pointers[source];
#pragma unroll 8
    for (int other = place; other < end; ++other) place += job.index[other] < target ? 1 : 0;
#pragma unroll 8
    for (int other = job.row_pointers[target]; other < edge; ++other)
      place += job.index[other] == source ? 1 : 0;
  }
  job.permutation[place] = edge;
}

void build_without_sorting(std::span<const CsrArgs> all) {
  int64_t elements = 0, segments = 0;
  std::vector<CsrArgs> small;
  for (const CsrArgs& job : all) {
    elements = std::max(elements, job.elements.most);
    segments = std::max(segments, job.segments.most);
    if (job.ranking != nullptr && job.segments.most <= kMostInOneBlock) small.push_back(job);
  }
  launch_jobs(all, [&](const Jobs<CsrArgs>& jobs) {
    sorted_pointers_kernel<<<dim3(std::max(segments, elements) / 256 + 1, jobs.count), 256, 0,
                             stream()>>>(jobs);
    sorted_order_kernel<<<dim3(elements / 256 + 1, jobs.count), 256, 0, stream()>>>(jobs);
  });
  launch_jobs<CsrArgs>(small, [](const Jobs<CsrArgs>& jobs) {
    small_ranking_kernel<<<jobs.count, kThreads, 0, stream()>>>(jobs);
  });
  for (const CsrArgs& job : all) {
    if (job.ranking != nullptr && job.segments.most > kMostInOneBlock)
      sort_large(job, /*of_rows=*/true);
  }
}

}  // namespace

void scan_integers(const ScanArgs& args) {
  const auto run = [&]<class T>(T) {
    size_t bytes = 0;
    const auto scan = [&](void* scratch) {
      check(cub::DeviceScan::InclusiveSum(scratch, bytes, static_cast<const T*>(args.in),
                                          static_cast<T*>(args.out),
                                          static_cast<int>(args.lines.extent.most), stream()),
            "summing counts");
    };
    scan(nullptr);  // Only sets `bytes`.
    scan(Storage::allocate(static_cast<int64_t>(bytes), Device::cuda())->data());
  };
  args.dtype == DType::Int32 ? run(int32_t{}) : run(int64_t{});
}

void build_csr(std::span<const CsrArgs> all) {
  std::vector<CsrArgs> sorted;
  std::vector<SmallCsr> small;
  std::vector<std::shared_ptr<Storage>> scratch;
  for (const CsrArgs& job : all) {
    if (job.sorted_targets != nullptr) {
      sorted.push_back(job);
      continue;
    }
    if (std::max(job.elements.most, job.segments.most) > kMostInOneBlock) {
      sort_large(job, /*of_rows=*/false);
      if (job.ranking != nullptr) sort_large(job, /*of_rows=*/true);
      continue;
    }
    scratch.push_back(Storage::allocate(job.elements.most * 4, Device::cuda()));
    small.push_back({job, reinterpret_cast<int*>(scratch.back()->data())});
  }
  build_without_sorting(sorted);
  launch_jobs<SmallCsr>(small, [](const Jobs<SmallCsr>& jobs) {
    small_csr_kernel<<<jobs.count, kThreads, 0, stream()>>>(jobs);
  });
}

}  // namespace edgefuse::detail::cuda
