#include <algorithm>

#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kArenaAlignment = 256;

struct Lifetime {
  int buffer = 0;
  int first = INT32_MAX;
  int last = -1;
  Stage kept_by = Stage::Call;
};

class MemoryPlanner {
 public:
  MemoryPlanner(const Program& program, Counts capacities) : program_(program) {
    plan_.capacities = std::move(capacities);
    plan_.offsets.resize(program.buffers.size());
    for (const Buffer& buffer : program.buffers) bytes_.push_back(buffer.bytes(plan_.capacities));
  }

  MemoryPlan run() {
    place_buffers();
    return std::move(plan_);
  }

 private:
  std::vector<Lifetime> arena_lifetimes() const {
    const std::vector<Step>& steps = program_.steps;
    std::vector<Lifetime> lifetimes(program_.buffers.size());
    for (int step = 0; step < std::ssize(steps); ++step) {
      for (const int buffer : steps[step].buffers)
        lifetimes[buffer] = {buffer, std::min(lifetimes[buffer].first, step), step};
    }
    // The host may read a count at the end.
    for (const Step& step : steps) {
      for (const Step::Counted& counted : step.counted) lifetimes[counted.buffer].last = INT32_MAX;
    }
    std::erase_if(lifetimes, [&](const Lifetime& life) {
      return life.last < 0 || program_.buffers[life.buffer].place != Buffer::Place::Arena;
    });
    for (Lifetime& life : lifetimes) {
      const Stage stage = steps[life.first].stage;
      if (life.last == INT32_MAX || steps[life.last].stage != stage) life.kept_by = stage;
      if (life.kept_by != Stage::Call) life = {life.buffer, 0, INT32_MAX, life.kept_by};
    }
    return lifetimes;
  }

  // Largest first, each at the lowest offset that is free for its whole life.
  void place_buffers() {
    std::vector<Lifetime> lifetimes = arena_lifetimes();
    std::ranges::stable_sort(lifetimes, {}, [&](const Lifetime& life) {
      return std::pair{life.kept_by, -bytes_[life.buffer]};
    });
    std::vector<int64_t>& offsets = plan_.offsets;
    for (auto next = lifetimes.begin(); next != lifetimes.end(); ++next) {
      std::vector<int> neighbours;
      for (auto placed = lifetimes.begin(); placed != next; ++placed) {
        if (placed->first <= next->last && next->first <= placed->last)
          neighbours.push_back(placed->buffer);
      }
      std::ranges::sort(neighbours, {}, [&](int buffer) { return offsets[buffer]; });
      int64_t& offset = offsets[next->buffer];
      for (const int other : neighbours) {
        if (offset + bytes_[next->buffer] <= offsets[other]) break;
        offset = std::max(
            offset, ceil_div(offsets[other] + bytes_[other], kArenaAlignment) * kArenaAlignment);
      }
      plan_.arena_bytes = std::max(plan_.arena_bytes, offset + bytes_[next->buffer]);
      if (next->kept_by == Stage::Graph) plan_.graph_bytes = plan_.arena_bytes;
    }
  }

  const Program& program_;
  MemoryPlan plan_;
  std::vector<int64_t> bytes_;
};

}  // namespace

MemoryPlan plan_memory(const Program& program, Counts capacities) {
  return MemoryPlanner(program, std::move(capacities)).run();
}

}  // namespace edgefuse::detail
