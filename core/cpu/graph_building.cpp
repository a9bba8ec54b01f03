#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include <edgefuse/core/cpu/graph_building.h>

namespace edgefuse::detail {
namespace {

int32_t count_loops(const LoopArgs& args, int32_t first, int32_t end) {
  int32_t count = 0;
  for (int32_t edge = first; edge < end; ++edge)
    count += args.sources[edge] == args.targets[edge] ? 1 : 0;
  return count;
}

// The first loop from `edge` on, or `end`. Counting a block at a time vectorises.
int32_t next_loop(const LoopArgs& args, int32_t edge, int32_t end) {
  constexpr int32_t kBlock = 32;
  while (edge < end - kBlock && count_loops(args, edge, edge + kBlock) == 0) edge += kBlock;
  while (edge < end && args.sources[edge] != args.targets[edge]) ++edge;
  return edge;
}

// Calls use(i, values[i]) in order, loading several values ahead. A load that follows a store
// to an unknown address may have to wait for it.
template <class Use>
void for_each_value(const int32_t* values, int32_t count, const Use& use) {
  constexpr int32_t kAhead = 8;
  int32_t i = 0;
  for (; i <= count - kAhead; i += kAhead) {
    [&]<int32_t... kNext>(std::integer_sequence<int32_t, kNext...>) {
      const std::array loaded{values[i + kNext]...};
      (use(i + kNext, loaded[kNext]), ...);
    }(std::make_integer_sequence<int32_t, kAhead>());
  }
  for (; i < count; ++i) use(i, values[i]);
}

}  // namespace

void cpu_edit_loops(const LoopArgs& args) {
  const int32_t edges = args.edges.get(), added = args.adds ? args.nodes.get() : 0;
  int32_t* loop_origins = nullptr;
  if (args.origins != nullptr && added > 0) {
    loop_origins = args.origins + edges - (args.drops ? count_loops(args, 0, edges) : 0);
    std::fill_n(loop_origins, added, kNewEdge);
  }
  // Loops are few, so whole runs between them are copied.
  int32_t kept = 0;
  for (int32_t first = 0; first < edges;) {
    const int32_t end = args.drops ? next_loop(args, first, edges) : edges;
    std::copy(args.sources + first, args.sources + end, args.new_sources + kept);
    std::copy(args.targets + first, args.targets + end, args.new_targets + kept);
    if (args.origins != nullptr)
      std::iota(args.origins + kept, args.origins + kept + end - first, first);
    if (loop_origins != nullptr && end < edges) loop_origins[args.sources[end]] = end;
    kept += end - first;
    first = end + 1;
  }
  std::iota(args.new_sources + kept, args.new_sources + kept + added, 0);
  std::iota(args.new_targets + kept, args.new_targets + kept + added, 0);
  *args.new_edges = kept + added;
}

// A counting sort. While it scatters, each row's end pointer is the next free place of that row.
void cpu_build_csr(const CsrArgs& args) {
  const int32_t segments = args.segments.get(), elements = segments > 0 ? args.elements.get() : 0;
  int32_t* const next = args.row_pointers + 1;
  std::fill_n(args.row_pointers, segments + 1, 0);
  for_each_value(args.index, elements, [&](int32_t /*i*/, int32_t segment) { ++next[segment]; });
  std::exclusive_scan(next, next + segments, next, 0);
  std::array<int32_t, 256> places{};
  for (int32_t first = 0, count = 0; first < elements; first += count) {
    count = std::min<int32_t>(places.size(), elements - first);
    for_each_value(args.index + first, count,
                   [&](int32_t i, int32_t segment) { places[i] = next[segment]++; });
    for_each_value(places.data(), count,
                   [&](int32_t i, int32_t place) { args.permutation[place] = first + i; });
  }
  if (segments == 0) std::iota(args.permutation, args.permutation + args.elements.get(), 0);
  if (args.ranking != nullptr) cpu_rank_rows(args.row_pointers, segments, args.ranking);
}

void cpu_rank_rows(const int32_t* row_pointers, int32_t rows, int32_t* ranking) {
  const auto degree = [&](int32_t row) { return row_pointers[row + 1] - row_pointers[row]; };
  const std::span order(ranking + kRankingHeader, rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, degree);
  for (int power = 0; power < kRankingHeader; ++power) {
    ranking[power] = static_cast<int32_t>(
        std::ranges::lower_bound(order, 1 << power, std::greater{}, degree) - order.begin());
  }
}

void cpu_plan_walks(const WalkArgs& args) {
  args.walk(0, *args.count);
  for (int64_t set = 0; set < *args.count; ++set) args.walks[set] = args.walk(set, *args.count);
}

}  // namespace edgefuse::detail
