#include <algorithm>
#include <array>
#include <atomic>

#include <edgefuse/core/memory/allocator.h>
#include <edgefuse/core/memory/outside_allocator.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail {
namespace {

thread_local std::vector<std::shared_ptr<Storage>>* retained = nullptr;

// Never destroyed, like our own.
Allocator& outside_allocator(Device device) {
  static auto* const allocators = new std::array<Allocator, 2>();
  return (*allocators)[device.is_cuda() ? 1 : 0];
}

}  // namespace

std::shared_ptr<Storage> Storage::allocate(int64_t bytes, Device device) {
  auto storage = std::make_shared<Storage>(bytes, device);
  if (retained != nullptr) retained->push_back(storage);
  return storage;
}

Storage::Storage(int64_t bytes, Device device) : device_(device) {
  if (const Allocator& outside = outside_allocator(device)) {
    owner_ = outside(std::max<int64_t>(bytes, 1));
    point_at(owner_.get());
  } else {
    point_at(CachingAllocator::of(device).allocate(bytes));
    owned_bytes_ = bytes;
  }
}

uint64_t Storage::new_version() {
  static std::atomic<uint64_t> latest = 0;
  return latest.fetch_add(1, std::memory_order_relaxed) + 1;
}

Storage::~Storage() {
  if (owned_bytes_) CachingAllocator::of(device_).release(data_, *owned_bytes_);
}

RetainAllocations::RetainAllocations(std::vector<std::shared_ptr<Storage>>& keeper) {
  retained = &keeper;
}

RetainAllocations::~RetainAllocations() { retained = nullptr; }

}  // namespace edgefuse::detail

void edgefuse::set_allocator(Device device, Allocator allocator) {
  detail::outside_allocator(device) = std::move(allocator);
}
