#include <algorithm>
#include <initializer_list>
#include <vector>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/formats/declared_sizes.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kCountAlwaysBelieved = 131'072;
constexpr int64_t kMostForEachUsed = 100;

int64_t check_named(int64_t count, const char* things,
                    std::initializer_list<std::span<const int32_t>> lists) {
  int64_t used = 0;
  for (const auto& list : lists) used += std::ssize(list);
  const auto is_believed = [&] { return count <= kCountAlwaysBelieved + kMostForEachUsed * used; };
  if (is_believed()) {  // Entries that repeat compress to nothing, so each counts once.
    std::vector<bool> is_named(count);
    for (const auto& list : lists) {
      for (const int32_t place : list) is_named[place] = true;
    }
    used = std::count(is_named.begin(), is_named.end(), true);
  }
  if (is_believed()) return used;
  fail("it declares {} {}, far too many for entries that name at most {} of them", count, things,
       used);
}

}  // namespace

void check_count_for_bytes(int64_t count, const char* things, uint64_t bytes) {
  constexpr int64_t kMostForEachByte = 10;
  if (count <= kCountAlwaysBelieved ||
      static_cast<uint64_t>((count - kCountAlwaysBelieved) / kMostForEachByte) <= bytes)
    return;
  fail("it declares {} {}, far too many for its {} bytes; if that is right, save it uncompressed",
       count, things, bytes);
}

int64_t check_count_for_entries(int64_t count, const char* things, std::span<const int32_t> named) {
  return check_named(count, things, {named});
}

void check_nodes_for_edges(int64_t nodes, const EdgeList& edges) {
  check_named(nodes, "nodes", {edges.sources, edges.targets});
}

bool is_dense_numbering(int64_t count, int64_t used) {
  constexpr int64_t kCategoriesAlwaysBelieved = 1000;
  return count <= kCategoriesAlwaysBelieved + kMostForEachUsed * used;
}

}  // namespace edgefuse::detail
