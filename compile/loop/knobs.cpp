#include <algorithm>

#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/compile/loop/knobs.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

/// The rows of features that a sweep reads for each edge.
struct Gathers {
  int64_t count = 0;
  int64_t bytes_a_column = 0;
};

Gathers gathers_of(const Body& body) {
  Gathers gathers;
  const std::vector<bool> live = body.live();
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id] || !body.is_wide_gather(id)) continue;
    ++gathers.count;
    gathers.bytes_a_column +=
        body.gathered_rows(id) * (body[id].bf16 ? 2 : size_of(body[id].dtype));
  }
  return gathers;
}

int64_t visits(const Body& body) {
  const Frame& frame = body.frame;
  return (frame.rows + (body.sweep ? body.sweep->edges : 0)) * frame.groups * frame.channels;
}

Knobs for_the_cpu(const Body& body, const Target& target) {
  if (!body.sweep) return {.slice = 4096};
  const int64_t gathered =
      gathers_of(body).bytes_a_column * body.frame.groups * body.frame.channels;
  return {.slice = 512, .edges_at_once = gathered > target.cache_bytes ? 8 : 1};
}

// On a small graph a kernel takes as long as its longest walk, so walks are cut short. On a large
// one the GPU is full anyway, and each cut only adds a merge.
int64_t edges_a_set(const Body& body, const Knobs& knobs, const Target& target) {
  const CudaSchedule schedule = schedule_of(body, knobs);
  const int64_t steps = (body.frame.rows + body.sweep->edges) * schedule.width();
  if (steps * schedule.tiles() <= 2 * target.resident_threads) return 4;
  const bool has_many_rows = 2 * body.frame.rows * schedule.width() >= target.resident_threads;
  return std::clamp<int64_t>(power_of_two_above(steps / target.resident_threads),
                             has_many_rows ? 16 : 8, 128);
}

// As many as leave each thread room for a batch of loads and for the row's own features.
int64_t resident_blocks(const Body& body, const Knobs& knobs) {
  constexpr int64_t kRegistersAThread = 256;  // If one block had them all.
  constexpr int64_t kOtherRegisters = 32;
  const std::vector<bool> live = body.live();
  int64_t arrays = knobs.edges_at_once * std::max<int64_t>(gathers_of(body).count, 1);
  for (Id id = 0; id < std::ssize(live); ++id) {
    const bool held = body[id].code == Code::Reduce || body[id].code == Code::Load;
    if (live[id] && held && (body.axes[id] & (kRow | kChannel | kEdge)) == (kRow | kChannel))
      ++arrays;
  }
  // A partial result brings a loop over rows, and what the assembler hoists out of it.
  if (body.parts > 0) arrays += 2;
  const int64_t registers = arrays * schedule_of(body, knobs).channels_a_thread() + kOtherRegisters;
  return std::clamp<int64_t>(kRegistersAThread / registers, 2, 4);
}

Knobs for_a_gpu(const Body& body, const Target& target) {
  if (!body.sweep) {
    const bool reads_bf16 = std::ranges::any_of(body.instructions, &Instruction::bf16);
    return {.channels_a_lane = reads_bf16 || body.reduces_across_channels() ? 8 : 4, .slice = 4096};
  }
  constexpr int64_t kMostRegistersForLoads = 64;
  const Gathers gathers = gathers_of(body);
  const bool fills_the_gpu = visits(body) > 16 * target.resident_threads;
  Knobs knobs{.channels_a_lane = fills_the_gpu ? 8 : 4, .slice = 512, .edges_at_once = 4};
  const int64_t width = body.frame.groups * body.frame.channels;
  while (knobs.slice > 32 &&
         std::min(knobs.slice, width) * gathers.bytes_a_column > target.cache_bytes) {
    knobs.slice /= 2;
  }
  const int64_t registers = schedule_of(body, knobs).channels_a_thread() * gathers.count;
  while (knobs.edges_at_once > 1 && knobs.edges_at_once * registers > kMostRegistersForLoads)
    knobs.edges_at_once /= 2;
  knobs.edges_a_set = edges_a_set(body, knobs, target);
  knobs.resident_blocks = resident_blocks(body, knobs);
  return knobs;
}

}  // namespace

Knobs default_knobs(const Body& body, const Target& target) {
  return target.gpu ? for_a_gpu(body, target) : for_the_cpu(body, target);
}

std::vector<Knobs> neighbours(const Body& body, const Knobs& centre, const Target& target) {
  std::vector<Knobs> all;
  const auto vary = [&](int64_t Knobs::* knob, std::initializer_list<int64_t> settings) {
    for (const int64_t setting : settings) {
      if (setting != centre.*knob) all.emplace_back(centre).*knob = setting;
    }
  };
  if (!target.gpu) {
    if (body.sweep) vary(&Knobs::slice, {64, 512});
    if (body.sweep) vary(&Knobs::edges_at_once, {1, 8});
    return all;
  }
  vary(&Knobs::channels_a_lane, {4, 8, 16});
  if (!body.sweep) return all;
  vary(&Knobs::slice, {32, 64, 128, 512});
  vary(&Knobs::edges_at_once, {2, 4, 8});
  vary(&Knobs::edges_a_set, {std::max<int64_t>(centre.edges_a_set / 2, 2),
                             std::min<int64_t>(centre.edges_a_set * 2, kSumChunk)});
  vary(&Knobs::resident_blocks, {2, 3, 4, 5});
  // More channels or edges at once pay only with the registers for them.
  for (Knobs& other : all) {
    if (other.resident_blocks == centre.resident_blocks &&
        (other.channels_a_lane != centre.channels_a_lane ||
         other.edges_at_once != centre.edges_at_once))
      other.resident_blocks = resident_blocks(body, other);
  }
  return all;
}

bool is_small(const Body& body, const Target& target) {
  // An edge's features come from the cache, and a row's from memory, at several times the price.
  const Frame& frame = body.frame;
  return visits(body) + 7 * frame.rows * frame.groups * frame.channels <=
         512 * target.resident_threads;
}

}  // namespace edgefuse::detail::loop
