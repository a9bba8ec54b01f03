#include <algorithm>

#include <edgefuse/compile/loop/schedule.h>
#include <edgefuse/compile/loop/thread_layout.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

/// The rows of features that a sweep reads for each edge.
struct Gathers {
  int64_t count = 0;
  int64_t bytes_a_column = 0;
  int64_t narrow = 0;         ///< Numbers that it reads for each edge and group.
  int64_t narrow_tables = 0;  ///< Those that they come from.
  int64_t ops = 0;            ///< For each edge and channel.

  /// Whether it only streams one tensor with a row for each edge.
  bool are_one_stream() const { return count == 1 && bytes_a_column == 0; }
};

Gathers gathers_of(const Body& body) {
  Gathers gathers;
  const std::vector<bool> live = body.live();
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id]) continue;
    const Axes axes = body.axes[id];
    if (body[id].code == Code::Load && (axes & (kEdge | kGroup | kChannel)) == (kEdge | kGroup)) {
      ++gathers.narrow;
      if (!body[id].interleaved || body[id].index.constant % kInterleaved == 0)
        ++gathers.narrow_tables;
    }
    if (body[id].code == Code::Call && (axes & (kEdge | kChannel)) == (kEdge | kChannel))
      ++gathers.ops;

    if (!body.is_wide_gather(id)) continue;
    ++gathers.count;
    // A row for each edge is read once, so no cache helps.
    if (body.gathered_rows(id) == body.sweep->edges && body.sweep->edges > body.space.likely_rows())
      continue;
    gathers.bytes_a_column +=
        body.gathered_rows(id) * (body[id].loads_halves() ? 2 : size_of(body[id].dtype));
  }
  return gathers;
}

/// The arrays over a row's channels that a thread keeps through a sweep.
int64_t held_arrays(const Body& body) {
  const std::vector<bool> live = body.live();
  int64_t arrays = 0;
  for (Id id = 0; id < std::ssize(live); ++id) {
    const bool held = body[id].code == Code::Reduce || body[id].code == Code::Load;
    if (live[id] && held && (body.axes[id] & (kRow | kChannel | kEdge)) == (kRow | kChannel))
      ++arrays;
  }
  return arrays;
}

int64_t visits(const Body& body) {
  const IterationSpace& space = body.space;
  return (space.likely_rows() + (body.sweep ? body.sweep->edges : 0)) * space.groups *
         space.channels;
}

int64_t mean_degree(const Body& body) { return body.sweep->edges / body.space.likely_rows(); }

// As in the gradient of selecting the labelled rows.
bool is_mostly_empty(const Body& body) { return mean_degree(body) == 0; }

// As in an embedding table's gradient. A warp for each row would leave the GPU idle, waiting for
// the longest.
bool has_few_long_rows(const Body& body) {
  return mean_degree(body) > std::max<int64_t>(body.space.likely_rows(), 256);
}

// Its time goes to walks of a few batches through a slice that stays in the L2 cache.
bool walks_through_the_cache(const Body& body, const Gathers& gathers, const Target& target) {
  return mean_degree(body) >= 8 && mean_degree(body) < 32 && !is_small(body, target) &&
         gathers.bytes_a_column > 0 &&
         64 * gathers.bytes_a_column <= gathers.count * target.cache_bytes &&
         std::ranges::none_of(body.instructions, &Instruction::loads_halves);
}

bool walks_one_table(const Body& body, const Gathers& gathers, const Target& target) {
  return gathers.count == 1 && walks_through_the_cache(body, gathers, target);
}

Schedule for_the_cpu(const Body& body) {
  return body.sweep ? Schedule{.slice = 512, .edges_at_once = 8} : Schedule{.slice = 4096};
}

// On a small graph a kernel takes as long as its longest walk, so walks are cut short. On a large
// one the GPU is full anyway, and each cut only adds a merge.
int64_t edges_a_set(const Body& body, const Schedule& schedule, const Target& target) {
  const ThreadLayout layout = thread_layout_of(body, schedule);
  const int64_t steps = (body.space.likely_rows() + body.sweep->edges) * layout.width();
  if (steps * layout.tiles() <= 2 * target.resident_threads) return 4;
  const int64_t row_threads = body.space.likely_rows() * layout.width();
  int64_t least = 8;
  if (2 * row_threads * layout.tiles() >= target.resident_threads)
    least = std::max<int64_t>(16, 2 * mean_degree(body));
  if (row_threads * layout.tiles() >= 4 * target.resident_threads)
    least = std::max<int64_t>(least, 32);
  return std::min<int64_t>(power_of_two_above(std::max(steps / target.resident_threads, least)),
                           128);
}

// A narrower slice than two cache lines would read each group's own numbers in parts of a sector.
int64_t slice(const Body& body, const Gathers& gathers, const Target& target) {
  // Long rows pay little for one more slice, and gain from room for their numbers and indices.
  const int64_t room = mean_degree(body) >= 32 ? target.cache_bytes / 4 * 3 : target.cache_bytes;
  if (body.sweep->neighbourhoods || body.groups_share_gathers() ||
      body.space.groups * body.space.channels * gathers.bytes_a_column <= room)
    return 512;
  return 64 * gathers.bytes_a_column > room && gathers.narrow_tables <= gathers.count ? 32 : 64;
}

// As many as leave each thread room for a batch of loads and for the row's own features.
int64_t resident_blocks(const Body& body, const Schedule& schedule, const Target& target) {
  constexpr int64_t kRegistersAThread = 256;  // If one block had them all.
  constexpr int64_t kOtherRegisters = 32;
  int64_t arrays =
      schedule.edges_at_once * std::max<int64_t>(gathers_of(body).count, 1) + held_arrays(body);
  // A partial result brings a loop over rows, and what the assembler hoists out of it.
  if (body.parts > 0) arrays += 2;
  const int64_t registers =
      arrays * thread_layout_of(body, schedule).channels_a_thread() + kOtherRegisters;
  const int64_t fit = kRegistersAThread / registers;
  // Short sweeps spend their time between rows, where only more warps hide the waiting.
  const bool is_short = mean_degree(body) < 2 * schedule.edges_at_once && body.parts == 0;
  const bool has_few_loads_in_flight =
      fit == 2 && schedule.edges_at_once == 2 && is_small(body, target);
  return std::clamp<int64_t>(is_short || has_few_loads_in_flight ? fit + 1 : fit, 2, 4);
}

// Two loads of 16 bytes share the work on each edge between more channels. They pay once the GPU is
// full, unless lanes then interleave within cache lines for no such gain.
int64_t channels_a_lane(const Body& body, const Target& target) {
  const bool reads_halves = std::ranges::any_of(body.instructions, &Instruction::loads_halves);
  const int64_t one_load = reads_halves ? 8 : 4;
  // A kernel of one block, such as for Adam's corrections, takes as long as its busiest thread.
  const auto reduces = [](const Instruction& step) { return step.code == Code::Reduce; };
  if (!body.space.rows.varies() && visits(body) <= kBlockThreads && body.parts == 0 &&
      !reads_halves && std::ranges::none_of(body.instructions, reduces))
    return 1;
  if (!body.sweep) return body.reduces_across_channels() ? 8 : one_load;
  const bool fills_the_gpu =
      visits(body) > (mean_degree(body) >= 32 ? 8 : 16) * target.resident_threads;
  const bool interleaves = body.space.channels <= 2 * one_load && body.groups_share_edges();
  if (!fills_the_gpu || interleaves) return 4;
  // 40 channels fill three loads of four lanes better than two of eight.
  const bool fills_four_lanes = body.space.channels > 32 && body.space.channels <= 48;
  if (is_mostly_empty(body) && fills_four_lanes) return 16;
  // With little to do for each channel, the work on each edge weighs most.
  if (const Gathers gathers = gathers_of(body);
      walks_one_table(body, gathers, target) && body.space.channels > 32) {
    if ((fills_four_lanes && body.parts == 0) || (gathers.ops <= 2 && gathers.narrow <= 1))
      return 16;
  }
  return reads_halves && mean_degree(body) < 8 && body.parts == 0 &&
                 !gathers_of(body).are_one_stream()
             ? 16
             : 8;
}

int64_t edges_at_once(const Body& body, const Schedule& schedule, const Gathers& gathers,
                      const Target& target) {
  // A persistent kernel that also gathers several numbers for each edge would spill at the most.
  const bool crowded = body.parts > 0 && gathers.narrow > gathers.count &&
                       (held_arrays(body) > 2 || !walks_through_the_cache(body, gathers, target));
  const int64_t registers = crowded ? 48 : 64;
  const int64_t an_edge = thread_layout_of(body, schedule).channels_a_thread() * gathers.count;
  const bool cheap_edges =
      (mean_degree(body) >= 32 && an_edge <= 4) ||
      (gathers.are_one_stream() && mean_degree(body) > 4 && !is_small(body, target));
  int64_t edges = has_few_long_rows(body) || cheap_edges ? 8 : 4;
  // On a sparse graph that fills the GPU, the empty places in a batch cost more than waiting.
  const bool fills_the_gpu =
      2 * body.space.likely_rows() * thread_layout_of(body, schedule).width() >=
      target.resident_threads;
  if (fills_the_gpu && mean_degree(body) < 8 && gathers.narrow > 0 && is_small(body, target))
    edges = 2;
  if (fills_the_gpu && is_mostly_empty(body)) edges = 2;
  if (walks_one_table(body, gathers, target)) {
    if (gathers.ops <= 2) edges = 8;
    if (held_arrays(body) >= 6) edges = 2;
  }
  // Few loads feed many sums, so more warps hide more waiting than a longer batch would.
  if (body.groups_share_gathers() && an_edge >= 16 && !body.reduces_across_channels()) edges = 2;
  while (edges > 1 && edges * an_edge > registers) edges /= 2;
  return edges;
}

Schedule for_a_gpu(const Body& body, const Target& target) {
  Schedule schedule{.channels_a_lane = channels_a_lane(body, target), .slice = 4096};
  if (!body.sweep) return schedule;
  const Gathers gathers = gathers_of(body);
  const bool doubles = schedule.channels_a_lane > 8 && !walks_one_table(body, gathers, target);
  schedule.slice = slice(body, gathers, target) * (doubles ? 2 : 1);
  if (schedule.slice > 128 && has_few_long_rows(body)) {
    schedule.slice = 32;
    schedule.interleaves = 1;
  }
  schedule.edges_at_once = edges_at_once(body, schedule, gathers, target);
  schedule.edges_a_set = edges_a_set(body, schedule, target);
  schedule.resident_blocks = resident_blocks(body, schedule, target);
  const ThreadLayout layout = thread_layout_of(body, schedule);
  const int64_t slice_bytes = layout.width() * layout.channels_a_thread() * gathers.bytes_a_column;
  schedule.prefetches = !is_small(body, target) && schedule.interleaves == 0 && slice_bytes > 0 &&
                                8 * slice_bytes <= target.cache_bytes
                            ? 1
                            : 0;
  return schedule;
}

}  // namespace

Schedule default_schedule(const Body& body, const Target& target) {
  return target.gpu ? for_a_gpu(body, target) : for_the_cpu(body);
}

std::vector<Schedule> neighbours(const Body& body, const Schedule& centre, const Target& target) {
  std::vector<Schedule> all;
  const auto vary = [&](int64_t Schedule::* choice, std::initializer_list<int64_t> settings) {
    for (const int64_t setting : settings) {
      if (setting != centre.*choice) all.emplace_back(centre).*choice = setting;
    }
  };
  if (!target.gpu) {
    if (body.sweep) vary(&Schedule::slice, {64, 512});
    if (body.sweep) vary(&Schedule::edges_at_once, {1, 4, 8, 16});
    return all;
  }
  vary(&Schedule::channels_a_lane, {4, 8, 16});
  if (!body.sweep) return all;
  vary(&Schedule::slice, {centre.interleaves != 0 ? 16 : 512, 32, 64, 128});
  if (!is_small(body, target)) vary(&Schedule::prefetches, {0, 1});
  vary(&Schedule::edges_at_once, {2, 4, 8});
  vary(&Schedule::edges_a_set, {std::max<int64_t>(centre.edges_a_set / 2, 2),
                                std::min<int64_t>(centre.edges_a_set * 2, kSumChunk)});
  vary(&Schedule::resident_blocks, {2, 3, 4, 5});
  // More channels or edges at once pay only with the registers for them.
  for (Schedule& other : all) {
    if (other.resident_blocks == centre.resident_blocks &&
        (other.channels_a_lane != centre.channels_a_lane ||
         other.edges_at_once != centre.edges_at_once))
      other.resident_blocks = resident_blocks(body, other, target);
  }
  return all;
}

bool is_small(const Body& body, const Target& target) {
  // An edge's features come from the cache, and a row's from memory, at several times the price.
  const IterationSpace& space = body.space;
  return visits(body) + 7 * space.likely_rows() * space.groups * space.channels <=
         512 * target.resident_threads;
}

}  // namespace edgefuse::detail::loop
