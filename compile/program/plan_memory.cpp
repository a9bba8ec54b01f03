#include <algorithm>

#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/program/sizes.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kArenaAlignment = 256;
// Smaller buffers never share memory: reuse would add dependencies, which keep kernels from
// starting early.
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

bool conflict(const Program& program, const Step& a, const Step& b) {
  return overwrites_memory_of(program, a, b) || overwrites_memory_of(program, b, a);
}

// A kernel starts early only where the kernel before it is all that it has to wait for. Letting the
// others do so too makes some epochs slower.
void limit_early_starts(Program& program) {
  std::vector<Step>& steps = program.steps;
  std::vector<std::vector<bool>> waits(steps.size(), std::vector<bool>(steps.size(), false));
  for (int later = 0; later < std::ssize(steps); ++later) {
    std::vector<int> awaited;  // Holds no step that another of them already waits for.
    for (int earlier = later - 1; earlier >= 0; --earlier) {
      if (waits[later][earlier] || !conflict(program, steps[earlier], steps[later])) continue;
      awaited.push_back(earlier);
      for (int i = 0; i < earlier; ++i) waits[later][i] = waits[later][i] || waits[earlier][i];
    }
    const bool follows_a_kernel = awaited == std::vector{later - 1} && steps[later - 1].kernel;
    steps[later].grid.starts_early = steps[later].grid.starts_early && follows_a_kernel;
  }
}

}  // namespace

Program plan_memory(Program program, const std::vector<int64_t>& capacities) {
  const Sizes at_capacity{program.symbols, capacities};
  for (Buffer& buffer : program.buffers) buffer.type = at_capacity(buffer.type);
  place_buffers(program);
  if (program.device.is_cuda()) limit_early_starts(program);
  return program;
}

}  // namespace edgefuse::detail
