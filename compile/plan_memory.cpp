#include <algorithm>

#include <edgefuse/compile/plan_memory.h>
#include <edgefuse/compile/run/sizes.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kArenaAlignment = 256;
// Reuse would make independent kernels wait for one another, which is not worth this little.
constexpr int64_t kLeastReusedOnAGpu = int64_t{1} << 20;

struct Lifetime {
  int buffer = 0;
  int first = INT32_MAX;
  int last = -1;
};

std::vector<Lifetime> arena_lifetimes(const Program& program) {
  std::vector<Lifetime> lifetimes(program.buffers.size());
  for (int step = 0; step < std::ssize(program.steps); ++step) {
    for (const int buffer : program.steps[step].buffers) {
      const bool kept =
          program.device.is_cuda() && program.buffers[buffer].bytes() < kLeastReusedOnAGpu;
      lifetimes[buffer] = {buffer, kept ? 0 : std::min(lifetimes[buffer].first, step),
                           kept ? INT32_MAX : step};
    }
  }
  std::erase_if(lifetimes, [&](const Lifetime& lifetime) {
    return lifetime.last < 0 || program.buffers[lifetime.buffer].place != Buffer::Place::Arena;
  });
  return lifetimes;
}

// Largest first, each at the lowest offset that is free for its whole life.
void place_buffers(Program& program) {
  std::vector<Lifetime> lifetimes = arena_lifetimes(program);
  const auto buffer_of = [&](const Lifetime& lifetime) -> Buffer& {
    return program.buffers[lifetime.buffer];
  };
  std::ranges::stable_sort(lifetimes, std::greater{},
                           [&](const Lifetime& l) { return buffer_of(l).bytes(); });
  for (auto next = lifetimes.begin(); next != lifetimes.end(); ++next) {
    std::vector<const Buffer*> neighbours;
    for (auto placed = lifetimes.begin(); placed != next; ++placed) {
      if (placed->first <= next->last && next->first <= placed->last)
        neighbours.push_back(&buffer_of(*placed));
    }
    std::ranges::sort(neighbours, {}, &Buffer::where);
    Buffer& buffer = buffer_of(*next);
    for (const Buffer* other : neighbours) {
      if (buffer.where + buffer.bytes() <= other->where) break;
      buffer.where = std::max(
          buffer.where, ceil_div(other->where + other->bytes(), kArenaAlignment) * kArenaAlignment);
    }
    program.arena_bytes = std::max(program.arena_bytes, buffer.where + buffer.bytes());
  }
}

bool overlap(const Buffer& a, const Buffer& b) {
  if (a.place != b.place) return false;
  if (a.place != Buffer::Place::Arena) return a.where == b.where;
  return a.where < b.where + b.bytes() && b.where < a.where + a.bytes();
}

bool overwrites_memory_of(const Program& program, const Step& writer, const Step& other) {
  return std::ranges::any_of(writer.writes, [&](int written) {
    return std::ranges::any_of(other.buffers, [&](int used) {
      return overlap(program.buffers[written], program.buffers[used]);
    });
  });
}

// Lists no step that another on the list already waits for.
void find_dependencies(Program& program) {
  std::vector<Step>& steps = program.steps;
  std::vector<std::vector<bool>> waits(steps.size(), std::vector<bool>(steps.size(), false));
  for (int later = 0; later < std::ssize(steps); ++later) {
    for (int earlier = later - 1; earlier >= 0; --earlier) {
      // Checks report through one record, and the first fault must be the one that stands.
      const bool conflict =
          overwrites_memory_of(program, steps[earlier], steps[later]) ||
          overwrites_memory_of(program, steps[later], steps[earlier]) ||
          (steps[earlier].op == &prim::kCheck && steps[later].op == &prim::kCheck);
      if (waits[later][earlier] || !conflict) continue;
      steps[later].after.push_back(earlier);
      for (int i = 0; i < earlier; ++i) waits[later][i] = waits[later][i] || waits[earlier][i];
    }
    const bool follows_a_kernel =
        steps[later].after == std::vector{later - 1} && steps[later - 1].kernel;
    steps[later].grid.starts_early = steps[later].grid.starts_early && follows_a_kernel;
  }
}

}  // namespace

Program plan_memory(Program program, const std::vector<int64_t>& capacities) {
  const Sizes at_capacity{program.symbols, capacities};
  for (Buffer& buffer : program.buffers) buffer.type = at_capacity(buffer.type);
  place_buffers(program);
  if (program.device.is_cuda()) find_dependencies(program);
  return program;
}

}  // namespace edgefuse::detail
