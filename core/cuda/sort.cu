#include <bit>

#include <cub/device/device_radix_sort.cuh>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail::cuda {
namespace {

__global__ void number_elements(int32_t* numbers, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) numbers[i] = static_cast<int32_t>(i);
}

}  // namespace

// CUB's radix sort is stable, and can be captured.
void csr_permutation(const RelationView& relation, int32_t* permutation) {
  const auto count = static_cast<int>(relation.elements);
  const auto columns = Storage::allocate(2 * relation.elements * 4, Device::cuda());
  auto* numbers = reinterpret_cast<int32_t*>(columns->data());
  int32_t* sorted_keys = numbers + count;
  number_elements<<<ceil_div(count, 256), 256, 0, stream()>>>(numbers, count);
  check(cudaGetLastError(), "launching a kernel");

  const auto key_bits = static_cast<int>(std::bit_width(static_cast<uint32_t>(relation.segments)));
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, relation.index, sorted_keys, numbers,
                                          permutation, count, 0, key_bits, stream()),
          "sorting edges");
  };
  sort(nullptr);  // Only sets `bytes`.
  sort(Storage::allocate(static_cast<int64_t>(bytes), Device::cuda())->data());
}

}  // namespace edgefuse::detail::cuda
