#pragma once

#include <array>

#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {

/// Names a tensor's present contents, or is empty if they could change unnoticed.
std::vector<int64_t> contents_key(const Tensor& tensor);

/// The memory of a compiled function's calls. All its buckets share it, so it grows to the largest.
class CallMemory {
 public:
  using Storages = std::vector<std::shared_ptr<Storage>>;
  struct Results {
    Storages storages;
    bool are_lent = true;  ///< If not, the caller must get copies.
  };

  /// The program must outlive it.
  explicit CallMemory(const Program& program);

  const std::shared_ptr<Storage>& arena() const { return arena_; }
  bool has_room(const MemoryPlan& plan) const { return plan.arena_bytes <= arena_bytes_; }
  /// It loses the arena's contents if it must grow.
  void make_room(const MemoryPlan& plan);

  /// Replaces a source by a copy at a lasting address, with room for `bytes`. The copy is made
  /// again only if the source has changed.
  void stage(int64_t number, Tensor& source, int64_t bytes);
  void set_counts(const Counts& counts);
  void* count(int64_t number) const;
  /// Queues the copies of stage() and set_counts(), which share a launch.
  void flush();

  /// Memory at addresses that recur, as a capture needs, and that no caller still holds.
  const Results& lasting_results(const Counts& capacities);
  Storages fresh_results(const Counts& counts) const;

 private:
  struct Room {
    std::shared_ptr<Storage> storage;
    int64_t bytes = -1;
    std::vector<int64_t> contents;
  };

  const Program& program_;
  std::shared_ptr<Storage> arena_;
  int64_t arena_bytes_ = -1;
  std::vector<Room> staged_;  ///< For each source.
  std::shared_ptr<Storage> count_table_;
  std::vector<int64_t> counts_in_table_;
  std::vector<CopyArgs> copies_;
  Inputs copied_;  ///< Keeps their sources alive.
  std::vector<const Buffer*> result_buffers_;
  /// With two to lend, a caller can hold one call's results during the next, as `loss = step()`
  /// does.
  std::array<Results, 3> results_{{{}, {}, {.are_lent = false}}};
  std::array<std::vector<int64_t>, 3> result_bytes_;
};

}  // namespace edgefuse::detail
