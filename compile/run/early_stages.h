#pragma once

#include <array>
#include <map>

#include <edgefuse/compile/run/call_memory.h>

namespace edgefuse::detail {

/// Knows which of a program's early stages still hold in its arena, so that a call can skip them.
/// Before another graph's work takes the place of that of one which is still alive, it keeps a
/// copy. So each graph pays once.
class EarlyStages {
 public:
  /// The program must outlive it.
  explicit EarlyStages(const Program& program);

  /// Makes room for `plan`, and gives the first step that a call on these sources must run.
  size_t begin(const std::vector<Tensor>& sources, const Counts& counts, const MemoryPlan& plan,
               CallMemory& memory);
  /// That call has queued all its steps.
  void finish() { held_ = pending_; }
  /// How many steps gave the same in that call as in the one before.
  size_t unchanged_steps() const { return unchanged_; }

 private:
  /// All that a stage and those before it depend on. Empty if that is not known.
  using Key = std::vector<int64_t>;
  struct Reads {
    size_t end = 0;  ///< Of its steps.
    std::set<int> sources, domains;
  };
  struct Contents {
    std::array<Key, 2> keys;
    std::vector<std::weak_ptr<Storage>> graphs;
    int64_t graph_bytes = 0;
    uint64_t first_graph = 0;
    bool is_alive() const;
  };
  struct Copy {
    Contents of;
    std::shared_ptr<Storage> block;
  };

  Contents contents_for(const std::vector<Tensor>& sources, const Counts& counts,
                        const MemoryPlan& plan) const;
  void keep_a_copy(const CallMemory& memory);
  void drop_dead_copies();

  const Program& program_;
  std::array<Reads, 2> reads_;
  Contents held_, pending_;
  size_t unchanged_ = 0;
  std::map<uint64_t, Copy> copies_;  ///< By their first graph.
  size_t calls_to_next_sweep_ = 0;
};

}  // namespace edgefuse::detail
