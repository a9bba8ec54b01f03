#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::detail::loop {

struct Body;

/// The free choices in a kernel's schedule. They change the order of its sums, and nothing else.
/// The CPU uses only `slice` and `edges_at_once`.
struct Schedule {
  int64_t channels_a_lane = 0;
  /// The columns that are finished for all rows before the next, and so stay in the cache.
  int64_t slice = 0;
  /// How many of a row's edges have their loads in flight together.
  int64_t edges_at_once = 0;
  /// A row with more edges than this is split among several sets of threads.
  int64_t edges_a_set = 0;
  /// So many blocks must fit on a multiprocessor, which caps each thread's registers. Told nothing,
  /// by 0, the assembler saves registers by waiting for one load at a time.
  int64_t resident_blocks = 0;

  /// Whether each row fetches ahead what the next slice will gather from it: 0 or 1.
  int64_t prefetches = 0;

  /// Whether all slices of a row start together instead, 0 or 1. A hub then gets a block for each.
  int64_t interleaves = 0;

  auto operator<=>(const Schedule&) const = default;
};

/// Chosen by rules of thumb.
Schedule default_schedule(const Body& body, const Target& target);

/// The settings that differ from `centre` in one choice.
std::vector<Schedule> neighbours(const Body& body, const Schedule& centre, const Target& target);

/// Whether starting the kernel costs a GPU about as much as running it.
bool is_small(const Body& body, const Target& target);

}  // namespace edgefuse::detail::loop
