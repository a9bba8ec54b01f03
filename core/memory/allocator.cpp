#include <algorithm>
#include <bit>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/memory/allocator.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

// 32 sizes an octave: near sizes share blocks, and at most 3% is wasted.
int64_t block_size(int64_t bytes) {
  const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
  const int64_t step = std::max<int64_t>(256, octave / 32);
  return (std::max<int64_t>(bytes, 1) + step - 1) / step * step;
}

}  // namespace

CachingAllocator& CachingAllocator::of(Device device) {
  // Never destroyed: tensors in static storage may be released after it would be.
  static auto* const cpu = new CachingAllocator(Device::cpu());
  if (!device.is_cuda()) return *cpu;
  static auto* const cuda = new CachingAllocator(device);
  return *cuda;
}

void* CachingAllocator::allocate(int64_t bytes) {
  const int64_t size = block_size(bytes);
  const std::scoped_lock lock(mutex_);
  void* data = obtain(size);
  live_ += size;
  peak_ = std::max(peak_, live_);
  if (Observer* watching = observer()) watching->allocated(device_, size, live_);
  return data;
}

void* CachingAllocator::obtain(int64_t block_bytes) {
  // Batches differ in size, so a block half as large again will do.
  for (auto fit = free_blocks_.lower_bound(block_bytes);
       fit != free_blocks_.end() && 2 * fit->first <= 3 * block_bytes; ++fit) {
    auto& [bytes, blocks] = *fit;
    if (blocks.empty()) continue;
    void* data = blocks.back();
    blocks.pop_back();
    cached_ -= bytes;
    backend(device_).before_reuse();
    return data;
  }
  // Sizes that never recur must not pile up: the host would kill us before it refused.
  if (cached_ > std::max(peak_, 256 * kMiB)) empty_cache();
  void* data = backend(device_).allocate(block_bytes);
  if (data == nullptr) {
    empty_cache();
    data = backend(device_).allocate(block_bytes);
  }
  if (data != nullptr) {
    block_bytes_[data] = block_bytes;
    return data;
  }
  const int64_t asked = (block_bytes + kMiB - 1) / kMiB;
  throw OutOfMemory(
      fmt::format("out of memory on {}: asked for {} MiB, with {} MiB in use, so at least {} MiB "
                  "are needed; free other tensors, or use smaller ones",
                  to_string(device_), asked, live_ / kMiB, asked + live_ / kMiB));
}

void CachingAllocator::release(void* data, int64_t bytes) {
  const int64_t size = block_size(bytes);
  const std::scoped_lock lock(mutex_);
  backend(device_).after_last_use();
  const int64_t own_size = block_bytes_.at(data);
  free_blocks_[own_size].push_back(data);
  cached_ += own_size;
  live_ -= size;
  if (Observer* watching = observer()) watching->allocated(device_, -size, live_);
}

void CachingAllocator::empty_cache() {
  for (const auto& [size, blocks] : free_blocks_) {
    for (void* data : blocks) {
      backend(device_).release(data);
      block_bytes_.erase(data);
    }
  }
  free_blocks_.clear();
  cached_ = 0;
}

int64_t CachingAllocator::live_bytes() {
  const std::scoped_lock lock(mutex_);
  return live_;
}

int64_t CachingAllocator::peak_bytes() {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

void CachingAllocator::reset_peak() {
  const std::scoped_lock lock(mutex_);
  peak_ = live_;
}

}  // namespace edgefuse::detail
