#pragma once

#include <functional>
#include <span>
#include <vector>

#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/serve/gpu_queue.h>
#include <edgefuse/compile/serve/served_model.h>

namespace edgefuse::detail {

/// The memory for requests within one set of capacities. The host fills the slots in one block.
/// For a GPU there are two more like it: one that is pinned, and one on the device.
struct Bucket {
  /// `queue` is null on the CPU. Without `copies`, the caller's own arrays get no room.
  Bucket(const ServedModel& served, Counts capacities, bool copies, GpuQueue* queue);

  template <class T = std::byte>
  T* on_host(int slot) const {
    return reinterpret_cast<T*>(host_.get() + offsets_[slot]);
  }
  /// Where kernels find it.
  std::byte* on_device(int slot) const {
    return (mirror_ ? mirror_->data() : host_.get()) + offsets_[slot];
  }
  /// The host's memory that kernels can reach.
  std::byte* reachable(int slot) const {
    return (pinned_ ? pinned_ : host_).get() + offsets_[slot];
  }
  /// Brings kernels the contents of each slot that is not empty here. On a GPU the first step ends
  /// that.
  void send(const std::vector<std::span<const std::byte>>& contents) const;

  bool holds_copies;
  MemoryPlan plan;
  // For each buffer: where kernels find it, and where the steps on the host do.
  std::vector<void*> addresses, host_addresses;
  std::function<void()> replay;  ///< Once captured.

 private:
  std::vector<int64_t> offsets_;
  std::shared_ptr<std::byte> host_, pinned_;
  std::shared_ptr<Storage> mirror_, arena_;
};

}  // namespace edgefuse::detail
