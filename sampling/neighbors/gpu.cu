#include <cub/device/device_scan.cuh>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>
#include <edgefuse/sampling/neighbors/steps.h>

namespace edgefuse::detail::neighbors {
namespace {

constexpr int kBlock = 128;

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * kBlock + threadIdx.x; }

template <class Body>
__global__ void sample_each(Range range, Body body) {
  if (thread_number() < range.size()) body(range.first() + thread_number());
}

template <class Amount>
__global__ void sample_amounts(Range range, Amount amount, int32_t* amounts) {
  const int64_t i = thread_number();
  if (i <= range.most) amounts[i] = i < range.size() ? amount(range.first() + i) : 0;
}

void launched() {
  ++cuda_backend().kernels;
  cuda::check(cudaGetLastError(), "launching a kernel");
}

}  // namespace

// Every launch covers the most that there can be, so that no count comes to the host.
struct Gpu {
  template <class Body>
  static void for_each(const Range& range, const Body& body) {
    sample_each<<<ceil_div(range.most, kBlock), kBlock, 0, cuda::stream()>>>(range, body);
    launched();
  }

  template <class Body>
  static void for_each_atomic(const Range& range, const Body& body) {
    for_each(range, body);
  }

  // The least of some integers is the same in any order.
  __device__ static void lower(int32_t* place, int32_t value) { atomicMin(place, value); }
  __device__ static int32_t exchange(int32_t* place, int32_t value) {
    return atomicExch(place, value);
  }

  template <class Amount>
  static void rank(const Range& range, const Amount& amount, int32_t* ranks) {
    const auto count = static_cast<int>(range.most + 1);
    sample_amounts<<<ceil_div(count, kBlock), kBlock, 0, cuda::stream()>>>(range, amount, ranks);
    launched();
    size_t bytes = 0;
    const auto scan = [&](void* scratch) {
      cuda::check(
          cub::DeviceScan::ExclusiveSum(scratch, bytes, ranks, ranks, count, cuda::stream()),
          "numbering a sample");
    };
    scan(nullptr);  // Only sets `bytes`.
    scan(Storage::allocate(static_cast<int64_t>(bytes), Device::cuda())->data());
    launched();
  }
};

void queue_on_the_gpu(const Job& job) { run<Gpu>(job); }

}  // namespace edgefuse::detail::neighbors
