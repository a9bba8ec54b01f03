#include <algorithm>
#include <array>

#include <edgefuse/compile/analysis/locality.h>

namespace edgefuse::detail {
namespace {

/// A cache that drops its oldest row first.
class CacheModel {
 public:
  CacheModel(const Adjacency& graph, int64_t capacity)
      : graph_(graph), capacity_(capacity), loaded_at_(graph.rows(), -capacity - 1) {}

  void visit(int32_t row) {
    for (const int32_t neighbour : graph_.of(row)) {
      ++reads;
      if (misses - loaded_at_[neighbour] > capacity_) loaded_at_[neighbour] = misses++;
    }
  }

  int64_t reads = 0, misses = 0;

 private:
  const Adjacency& graph_;
  int64_t capacity_;
  std::vector<int64_t> loaded_at_;
};

/// Maximum cardinality search: next comes the row that most rows so far have read. It keeps a
/// mesh's front short, and finishes one cluster before the next, as breadth-first search does not.
class Search {
 public:
  explicit Search(const Adjacency& graph) : graph_(graph), readers_(graph.rows(), 0) {}

  int32_t next() {
    const int32_t row = most_read();
    readers_[row] = kVisited;
    for (const int32_t neighbour : graph_.of(row)) {
      if (readers_[neighbour] >= kMostReaders) continue;
      by_readers_[++readers_[neighbour]].push_back(neighbour);
      top_ = std::max(top_, readers_[neighbour]);
    }
    return row;
  }

 private:
  static constexpr uint8_t kMostReaders = 31, kVisited = UINT8_MAX;

  int32_t most_read() {
    for (; top_ > 0; --top_) {
      for (std::vector<int32_t>& rows = by_readers_[top_]; !rows.empty(); rows.pop_back()) {
        if (readers_[rows.back()] == top_) return rows.back();
      }
    }
    while (readers_[first_unvisited_] == kVisited) ++first_unvisited_;
    return first_unvisited_;
  }

  const Adjacency& graph_;
  std::vector<uint8_t> readers_;
  std::array<std::vector<int32_t>, kMostReaders + 1> by_readers_;  ///< With outdated entries.
  uint8_t top_ = 0;
  int32_t first_unvisited_ = 0;
};

}  // namespace

std::optional<std::vector<int32_t>> local_order(const Adjacency& graph, int64_t cached_rows) {
  CacheModel cache(graph, cached_rows);
  Search search(graph);
  std::vector<int32_t> order(graph.rows());
  for (int32_t& row : order) {
    cache.visit(row = search.next());
    // A graph with no locality shows that once the cache has been filled twice.
    const bool can_tell = cache.misses >= 2 * cached_rows || &row == &order.back();
    if (can_tell && 3 * cache.misses > cache.reads) return std::nullopt;
  }
  return order;
}

}  // namespace edgefuse::detail
