#include <atomic>

#include <edgefuse/core/memory/allocator.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail {
namespace {

thread_local std::vector<std::shared_ptr<Storage>>* retained = nullptr;

}  // namespace

std::shared_ptr<Storage> Storage::allocate(int64_t bytes, Device device) {
  auto storage = std::make_shared<Storage>(bytes, device);
  if (retained != nullptr) retained->push_back(storage);
  return storage;
}

Storage::Storage(int64_t bytes, Device device)
    : data_(static_cast<std::byte*>(CachingAllocator::of(device).allocate(bytes))),
      owned_bytes_(bytes),
      device_(device) {}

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
