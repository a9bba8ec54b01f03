#pragma once

#include <cstdint>

#include <edgefuse/core/fault.h>
#include <edgefuse/core/kernels/scalar_math.h>

// The arguments of the kernels that build graphs, and the arithmetic that both devices share.
namespace edgefuse::detail {

/// How many rows an array has. In a padded one, only the device's memory has the true count.
struct Count {
  EF_INLINE int get() const { return static_cast<int>(actual != nullptr ? *actual : most); }

  int64_t most = 0;
  const int64_t* actual = nullptr;
};

/// The origin of an edge that stands for none of the caller's.
inline constexpr int32_t kNewEdge = -1;

/// Drops a graph's self loops, adds one for each node at the end, or both.
struct LoopArgs {
  Count edges, nodes;
  bool drops = false, adds = false;
  const int32_t* sources = nullptr;
  const int32_t* targets = nullptr;
  int32_t* new_sources = nullptr;
  int32_t* new_targets = nullptr;
  /// If wanted: the edge that each new one stands for. An added loop stands for the last of its
  /// node that was dropped.
  int32_t* origins = nullptr;
  int64_t* new_edges = nullptr;
};

/// Lists each point's neighbours within its graph, point by point.
struct NeighborArgs {
  Count points, graphs;
  int64_t coordinates = 0;
  const double* positions = nullptr;
  const int32_t* batch = nullptr;  ///< Null for one graph.
  /// Three lattice vectors for all graphs, or for each. One of zeros leaves its axis open.
  const double* cells = nullptr;
  bool has_a_cell_each = false;
  double radius = 0;
  int64_t most_neighbors = 0;  ///< If not 0, so many of the nearest, in their order.
  bool loops = false;

  int64_t room = 0;
  int32_t* sources = nullptr;
  int32_t* targets = nullptr;
  int32_t* shifts = nullptr;  ///< If wanted: [room, 3], by how many cells each source is moved.
  /// If they need more room, none is listed. This is then 0 if that is an error, else their number.
  int64_t* edges = nullptr;
  /// Of faults. With 0 for the second, too little room is none.
  int bad_cell_message = 0, full_message = 0;
  Fault* fault = nullptr;
};

/// A ranking begins with so many counts, of which the j-th is of the rows with more than 2^j edges.
/// The rows follow, by falling degree.
inline constexpr int kRankingHeader = 16;

/// Sorts elements by segment. Those of one segment keep their order, as all do if there is none.
struct CsrArgs {
  Count elements, segments;
  const int32_t* index = nullptr;
  int32_t* permutation = nullptr;
  int32_t* row_pointers = nullptr;
  int32_t* ranking = nullptr;  ///< If wanted.
  /// Spares a GPU the sort: ascending targets that are the index itself, or whose edges have the
  /// index as their sources and come both ways.
  const int32_t* sorted_targets = nullptr;
};

/// What one set of a GPU's threads does: its share of the edges of a row that `sets` work on.
struct alignas(16) Walk {
  int32_t row = -1;  ///< -1 for an idle set.
  int32_t begin = 0, end = 0;
  int32_t sets = 1;
};

/// Shares ranked rows out among sets of threads. Both of its settings are powers of two.
struct WalkArgs {
  /// Gives the walk of one set, and the number of all sets. A row gets a set for each `edges_a_set`
  /// edges, rounded up to a power of two and at most a block's. Rows in one block get as many.
  EF_INLINE Walk walk(int64_t set, int64_t& all_sets) const {
    Walk found;
    all_sets = 0;
    int first = 0;
    for (int sets = sets_a_block; sets >= 1; sets /= 2) {
      int power = 0;
      while ((2 << power) < sets * edges_a_set) ++power;
      const int last = sets == 1 ? rows.get() : ranking[power];
      const int64_t used = int64_t{last - first} * sets, place = set - all_sets;
      all_sets += (used + sets_a_block - 1) / sets_a_block * sets_a_block;
      if (place >= 0 && set < all_sets) {
        found.sets = sets;
        if (place < used) found.row = ranking[kRankingHeader + first + place / sets];
      }
      first = last;
    }
    if (found.row >= 0) {
      found.begin = row_pointers[found.row];
      found.end = row_pointers[found.row + 1];
    }
    return found;
  }

  Count rows;
  int sets_a_block = 1, edges_a_set = 1;
  const int32_t* row_pointers = nullptr;
  const int32_t* ranking = nullptr;
  int64_t most_sets = 0;
  Walk* walks = nullptr;
  int64_t* count = nullptr;
};

}  // namespace edgefuse::detail
