#pragma once

#include <utility>

#include <edgefuse/core/dtype.h>
#include <edgefuse/core/kernels/graph_building.h>

// The kernels that go along a dimension: their arguments, and what one thread does.
namespace edgefuse::detail {

/// An array [outer, extent, inner], as lines along its middle dimension.
struct Lines {
  /// Splits the number of a task, of which each line has `tasks`, into its own and the offset of
  /// its line.
  EF_INLINE int64_t start_of(int64_t& task, int64_t tasks) const {
    const int64_t start = task / (tasks * inner) * extent.most * inner + task % inner;
    task = task / inner % tasks;
    return start;
  }

  int64_t elements() const { return outer * extent.most * inner; }

  int64_t outer = 1;
  Count extent;
  int64_t inner = 1;
};

/// Sums up to and including each element, or if it `reverses`, from each on.
struct ScanArgs {
  DType dtype{};
  Lines lines;
  bool reverses = false;
  const void* in = nullptr;
  void* out = nullptr;
};

/// The positions that would sort each line. Ties keep their order, and NaN is the largest.
struct SortArgs {
  DType dtype{};
  Lines lines;
  bool descends = false;
  const void* keys = nullptr;
  int32_t* order = nullptr;
};

/// For each value, how many of the ascending keys are less; or with `right`, not greater.
struct SearchArgs {
  DType dtype{};
  Count length;
  int64_t values = 0;
  bool right = false;
  const void* keys = nullptr;
  const void* wanted = nullptr;
  int64_t* out = nullptr;
};

/// Lists the positions at which the prefix sums of a mask rise.
struct NonzeroArgs {
  EF_INLINE void operator()(int64_t i) const {
    const int n = length.get();
    if (i == 0) *count = n > 0 ? sums[n - 1] : 0;
    if (i < n && sums[i] > (i > 0 ? sums[i - 1] : 0))
      positions[sums[i] - 1] = static_cast<int32_t>(i);
  }

  Count length;
  const int32_t* sums = nullptr;
  int32_t* positions = nullptr;
  int64_t* count = nullptr;
};

template <class T>
EF_INLINE bool sorts_before(T a, T b) {
  return a < b || (math::is_nan(b) && !math::is_nan(a));
}

/// The first of [low, high) for which `is_before` fails.
template <class Test>
EF_INLINE int64_t bisect(int64_t low, int64_t high, const Test& is_before) {
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    const bool before = is_before(middle);
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
}

namespace tasks {

inline constexpr int64_t kScanChunk = 64;

/// One chunk of a line. At first it only adds itself up; then it starts from the scanned totals.
template <class T>
struct Scan {
  EF_INLINE void operator()(int64_t task) const {
    int64_t chunk = task;
    const Lines& lines = args.lines;
    const int64_t start = lines.start_of(chunk, chunks), length = lines.extent.get();
    const int64_t end = math::minimum(length, (chunk + 1) * kScanChunk);
    const T before = writes && chunk > 0 ? totals[task - lines.inner] : T(0);
    T sum = 0;
    for (int64_t place = chunk * kScanChunk; place < end; ++place) {
      const int64_t at = start + (args.reverses ? length - 1 - place : place) * lines.inner;
      sum += static_cast<const T*>(args.in)[at];
      if (writes) static_cast<T*>(args.out)[at] = before + sum;
    }
    if (!writes) totals[task] = sum;
  }

  ScanArgs args;
  int64_t chunks;
  T* totals;
  bool writes;
};

/// Merges `ways` sorted runs of `run` elements: each finds its place by its rank in the others.
template <class T>
struct Merge {
  EF_INLINE void operator()(int64_t place) const {
    const Lines& lines = args.lines;
    const int64_t start = lines.start_of(place, lines.extent.most), length = lines.extent.get();
    if (place >= length) return;
    const auto element = [&](int64_t at) {
      return from != nullptr ? from[start + at * lines.inner] : at;
    };
    const auto key = [&](int64_t at) {
      return static_cast<const T*>(args.keys)[start + element(at) * lines.inner];
    };
    const T own = key(place);
    const int64_t first = place - place % (run * ways),
                  end = math::minimum(length, first + run * ways);
    int64_t rank = first;
    for (int64_t other = first; other < end; other += run) {
      const auto is_before = [&](int64_t at) {
        const T a = args.descends ? own : key(at), b = args.descends ? key(at) : own;
        return at < place ? !sorts_before(b, a) : sorts_before(a, b);
      };
      rank += bisect(other, math::minimum(other + run, end), is_before) - other;
    }
    args.order[start + rank * lines.inner] = static_cast<int32_t>(element(place));
  }

  SortArgs args;
  const int32_t* from;  ///< Null for the elements in their own order.
  int64_t run, ways;
};

template <class T>
struct Search {
  EF_INLINE void operator()(int64_t i) const {
    const T wanted = static_cast<const T*>(args.wanted)[i];
    args.out[i] = bisect(0, args.length.get(), [&](int64_t at) {
      const T key = static_cast<const T*>(args.keys)[at];
      return args.right ? !sorts_before(wanted, key) : sorts_before(key, wanted);
    });
  }

  SearchArgs args;
};

}  // namespace tasks

/// The GPU's sort. `launch` runs a pass for each element, and `scratch` is as large as the order.
template <class T, class Launch>
void merge_sort(const SortArgs& args, int32_t* scratch, const Launch& launch) {
  constexpr int64_t kFirstWays = 64, kWays = 4;
  const int64_t length = args.lines.extent.most;
  int32_t *to = args.order, *other = scratch;
  // The last pass must write to the order.
  for (int64_t run = kFirstWays; run < length; run *= kWays) std::swap(to, other);
  for (int64_t run = 1; run == 1 || run < length; std::swap(to, other)) {
    const int64_t ways = run == 1 ? kFirstWays : kWays;
    SortArgs pass = args;
    pass.order = to;
    launch(tasks::Merge<T>{pass, run == 1 ? nullptr : other, run, ways});
    run *= ways;
  }
}

}  // namespace edgefuse::detail
