#pragma once

#include <algorithm>
#include <array>

#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/cell_list.h>
#include <edgefuse/core/memory/storage.h>

// A neighbour list: points are sorted into bins, and then each counts its edges, and lists them.
namespace edgefuse::detail::neighbors {

inline constexpr int kSamples = 15;

struct Pair {
  EF_INLINE bool is_nearer_than(const Pair& other) const {
    return square < other.square || (square == other.square && source < other.source);
  }

  double square = 0;
  int32_t source = 0, shift[3] = {};
};

/// What the tasks share.
struct Work : NeighborArgs {
  EF_INLINE CellList& list_of(int64_t point) const {
    return lists[batch != nullptr ? batch[point] : 0];
  }
  EF_INLINE int32_t first_of(int64_t graph) const {
    return batch != nullptr && graphs.get() > 0 ? graph_starts[graph]
           : graph > 0                          ? points.get()
                                                : 0;
  }
  EF_INLINE void write(int64_t edge, int32_t source, int32_t target, const int32_t* shift) const {
    sources[edge] = source;
    targets[edge] = target;
    for (int axis = 0; axis < 3 && shifts != nullptr; ++axis) shifts[3 * edge + axis] = shift[axis];
  }
  EF_INLINE void blame(const CellList& list) const { faults[1] = &list - lists; }
  EF_INLINE int64_t needed() const { return ends[points.most * parts]; }

  template <class Found>
  EF_INLINE void search(int64_t task, Found& found) const {
    const Placed point = placed[task / parts];
    const CellList& list = list_of(point.number);
    if (!list.is_usable || point.position.dot(point.position) * 0 != 0) return;
    if (!Search{*this, list, placed, bucket_starts, point}.run(
            found, static_cast<int>(task % parts), parts))
      blame(list);
  }
  /// Where a task's count lies, so that edges go by their targets.
  EF_INLINE int64_t row_of(int64_t task) const {
    return task / parts < points.get() ? int64_t{placed[task / parts].number} * parts + task % parts
                                       : task;
  }

  int parts = 1;                                        ///< The threads that share a point.
  int32_t *members = nullptr, *graph_starts = nullptr;  ///< The batch's CSR.
  double* samples = nullptr;
  CellList* lists = nullptr;
  int32_t *buckets = nullptr, *order = nullptr, *bucket_starts = nullptr;
  Placed* placed = nullptr;
  int64_t *counts = nullptr, *ends = nullptr;  ///< After a first 0.
  Pair* pairs = nullptr;
  int64_t* faults =
      nullptr;  ///< The position and the value of two checks. The first value is a graph, or -1.
};

/// How far one point is from its nearest among every k-th, which is about as far as its k-th
/// nearest.
struct Sample {
  EF_INLINE void operator()(int64_t task) const {
    const int64_t graph = task / kSamples;
    if (graph >= work.graphs.get()) return;
    const int64_t first = work.first_of(graph), count = work.first_of(graph + 1) - first;
    const auto position = [&](int64_t member) {
      return work.positions +
             work.coordinates * (work.batch != nullptr ? work.members[first + member] : member);
    };
    double nearest = work.radius * work.radius;
    // Steps of the golden ratio, since points that follow each other often lie in rows.
    const auto draw = [&](uint32_t number) { return uint64_t{number * 0x9E3779B9U} * count >> 32; };
    for (int64_t other = 0; other * work.most_neighbors < count; ++other) {
      const double *a = position(draw(task % kSamples)), *b = position(draw(other + kSamples));
      double square = 0;
      for (int64_t axis = 0; axis < work.coordinates; ++axis)
        square += (a[axis] - b[axis]) * (a[axis] - b[axis]);
      if (square > 0 && square < nearest) nearest = square;
    }
    work.samples[task] = math::sqrt(nearest);
  }

  Work work;
};

struct MakeList {
  EF_INLINE void operator()(int64_t graph) const {
    // A batch of no graphs is a fault, until whose report its points are in the first.
    if (graph > 0 && graph >= work.graphs.get()) return;
    CellList list;
    list.first = work.first_of(graph);
    list.count = work.first_of(graph + 1) - list.first;
    list.set_cell(work.cells + (work.has_a_cell_each ? 9 * graph : 0));
    double width = work.radius;
    for (int i = 0; i < kSamples && work.most_neighbors > 0; ++i) {
      const double* samples = work.samples + graph * kSamples;
      int smaller = 0;
      for (int other = 0; other < kSamples; ++other) smaller += samples[other] < samples[i] ? 1 : 0;
      if (smaller > kSamples / 2 || (i > 0 && samples[i] < list.width)) continue;
      width = list.width = samples[i];  // The median, in the end.
    }
    for (int axis = 0; axis < 3 && work.most_neighbors > 0; ++axis) {
      if (list.bins[axis] > 0) width = math::minimum(width, 1 / list.normals[axis].length());
    }
    list.set_width(width, work.coordinates);
    work.lists[graph] = list;
    if (graph == 0) work.faults[1] = -1;
  }

  Work work;
};

/// At first it gives each point's bucket, and once they are sorted, their records.
struct Place {
  EF_INLINE void operator()(int64_t task) const {
    if (task >= work.points.get()) return;
    Placed point;
    point.number = is_sorted ? work.order[task] : static_cast<int32_t>(task);
    const CellList& list = work.list_of(point.number);
    for (int axis = 0; axis < 3 && axis < work.coordinates; ++axis)
      point.position[axis] = work.positions[point.number * work.coordinates + axis];
    for (int axis = 0; axis < 3; ++axis) {
      const double cells =
          list.bins[axis] > 0 ? math::floor(point.position.dot(list.normals[axis])) : 0;
      point.wraps[axis] = static_cast<int32_t>(clamped(cells, -0x1p29, 0x1p29));
      if (!list.is_usable || math::abs(cells) > 0x1p29) work.blame(list);
    }
    point.position = list.moved(point.position, point.wraps, -1);
    const int64_t bin[3] = {list.bin(point.position, 0), list.bin(point.position, 1),
                            list.bin(point.position, 2)};
    point.key = CellList::key(bin);
    if (is_sorted) {
      work.placed[task] = point;
    } else {
      work.buckets[task] = list.bucket(point.key);
    }
  }

  Work work;
  bool is_sorted;
};

struct CountEdges {
  struct Counter {
    EF_INLINE void add(double /*square*/, int32_t /*source*/, const int32_t* /*shift*/) { ++count; }
    EF_INLINE bool is_done() const { return count == most; }
    EF_INLINE bool knows_all_within(double /*square*/) const { return is_done(); }
    EF_INLINE void clear() { count = 0; }
    int64_t most, count = 0;
  };

  EF_INLINE void operator()(int64_t task) const {
    Counter counter{work.most_neighbors > 0 ? work.most_neighbors : -1};
    if (task / work.parts < work.points.get()) work.search(task, counter);
    work.counts[task == work.points.most * work.parts ? 0 : work.row_of(task) + 1] = counter.count;
  }

  Work work;
};

struct ListEdges {
  struct Writer {
    EF_INLINE void add(double /*square*/, int32_t source, const int32_t* shift) {
      work.write(next++, source, target, shift);
    }
    EF_INLINE bool is_done() const { return next == end; }
    EF_INLINE bool knows_all_within(double /*square*/) const { return is_done(); }
    EF_INLINE void clear() { next = first; }
    const Work& work;
    int32_t target;
    int64_t first, next, end;
  };

  /// The nearest so far, with the farthest of them on top.
  struct Heap {
    EF_INLINE void add(double square, int32_t source, const int32_t* shift) {
      const Pair pair{square, source, {shift[0], shift[1], shift[2]}};
      if (size == most) {
        if (pair.is_nearer_than(pairs[0])) sink(pair);
        return;
      }
      int64_t place = size++;
      for (; place > 0 && pairs[(place - 1) / 2].is_nearer_than(pair); place = (place - 1) / 2)
        pairs[place] = pairs[(place - 1) / 2];
      pairs[place] = pair;
    }
    EF_INLINE Pair pop() {
      const Pair top = pairs[0], last = pairs[--size];
      sink(last);
      return top;
    }
    EF_INLINE void sink(const Pair& pair) const {
      int64_t place = 0;
      for (int64_t child = 1; child < size; place = child, child = 2 * child + 1) {
        if (child + 1 < size && pairs[child].is_nearer_than(pairs[child + 1])) ++child;
        if (!pair.is_nearer_than(pairs[child])) break;
        pairs[place] = pairs[child];
      }
      pairs[place] = pair;
    }
    /// Nothing can displace points that coincide with the target.
    EF_INLINE bool is_done() const { return knows_all_within(0); }
    EF_INLINE bool knows_all_within(double square) const {
      return size == most && pairs[0].square <= square;
    }
    EF_INLINE void clear() { size = 0; }

    Pair* pairs;
    int64_t most, size = 0;
  };

  EF_INLINE void operator()(int64_t task) const {
    if (task / work.parts >= work.points.get() || work.needed() > work.room) return;
    const int64_t row = work.row_of(task), first = work.ends[row], end = work.ends[row + 1];
    const auto target = static_cast<int32_t>(row / work.parts);
    if (first == end) return;
    if (work.most_neighbors == 0) {
      Writer writer{work, target, first, first, end};
      return work.search(task, writer);
    }
    Heap heap{work.pairs + first, end - first};
    work.search(task, heap);
    while (heap.size > 0) {
      const Pair pair = heap.pop();
      work.write(first + heap.size, pair.source, target, pair.shift);
    }
  }

  Work work;
};

/// After a fault there are no edges, so nothing reads those that were not written.
struct Finish {
  EF_INLINE void operator()(int64_t /*task*/) const {
    const int64_t bad = work.faults[1];
    const bool is_full = work.needed() > work.room && work.full_message != 0;
    *work.edges = bad >= 0 || is_full ? 0 : work.needed();
    work.faults[0] = bad >= 0 ? 0 : 1;
    work.faults[2] = is_full ? 0 : 1;
    work.faults[3] = work.needed();
  }

  Work work;
};

/// Points each of the work's arrays into `memory`, and gives the bytes that they take.
inline int64_t lay_out(Work& work, std::byte* memory) {
  const int64_t points = work.points.most, graphs = work.graphs.most + 1;
  const bool selects = work.most_neighbors > 0;
  int64_t bytes = 0;
  const auto take = [&]<class T>(T*& array, int64_t count) {
    if (memory != nullptr) array = reinterpret_cast<T*>(memory + bytes);
    bytes += (count * int64_t{sizeof(T)} / 16 + 1) * 16;
  };
  for (int32_t** array : {&work.members, &work.buckets, &work.order, &work.bucket_starts})
    take(*array, points + 1);
  take(work.graph_starts, graphs + 1);
  for (int64_t** array : {&work.counts, &work.ends}) take(*array, points * work.parts + 1);
  take(work.samples, selects ? graphs * kSamples : 0);
  take(work.lists, graphs);
  take(work.placed, points);
  take(work.pairs, selects ? work.room : 0);
  take(work.faults, 4);
  return bytes;
}

/// `each` runs a task so many times, which is never 0.
template <class Each>
void find(const NeighborArgs& args, Device device, const Each& each) {
  constexpr int64_t kBusyThreads = 1 << 17;
  Backend& on = backend(device);
  const int64_t points = args.points.most + 1, graphs = args.graphs.most + 1;
  Work work{args};
  if (device.is_cuda() && args.most_neighbors == 0)
    work.parts = static_cast<int>(std::clamp<int64_t>(kBusyThreads / points, 1, 27));
  const auto scratch = Storage::allocate(lay_out(work, nullptr), device);
  lay_out(work, scratch->data());
  const int64_t tasks = args.points.most * work.parts + 1;

  if (args.batch != nullptr)
    on.build_csr(
        std::array{CsrArgs{args.points, args.graphs, args.batch, work.members, work.graph_starts}});
  if (args.most_neighbors > 0) each(Sample{work}, graphs * kSamples);
  each(MakeList{work}, graphs);
  each(Place{work, false}, points);
  on.build_csr(
      std::array{CsrArgs{args.points, args.points, work.buckets, work.order, work.bucket_starts}});
  each(Place{work, true}, points);
  each(CountEdges{work}, tasks);
  on.scan({DType::Int64, {1, {tasks}, 1}, false, work.counts, work.ends});
  each(ListEdges{work}, tasks);
  each(Finish{work}, 1);
  on.check(std::array{
      CheckArgs{args.bad_cell_message, DType::Int64, 1, work.faults, work.faults + 1, args.fault},
      CheckArgs{args.full_message, DType::Int64, 1, work.faults + 2, work.faults + 3, args.fault}});
}

}  // namespace edgefuse::detail::neighbors
