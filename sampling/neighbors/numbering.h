#pragma once

#include <edgefuse/sampling/neighbors/loops.h>

namespace edgefuse::detail::neighbors {

/// Where new nodes go: after those that their type has so far, which are then counted anew.
struct Tail {
  /// `is_begun`: whether the level has been added to already.
  Tail(const NodeSet& type, int level, bool is_begun)
      : so_far(is_begun    ? &type.counts[level].value
               : level > 0 ? &type.counts[level - 1].value
                           : nullptr),
        count(&type.counts[level].value) {}

  EF_INLINE int64_t first() const { return so_far != nullptr ? *so_far : 0; }

  const int64_t* so_far;
  int64_t* count;
};

/// Replaces nodes of the whole graph by their numbers. Those that are new get theirs in the order
/// in which they first come.
template <class Device>
void number(const NodeSet& type, Tail tail, Range range, int32_t* ids, int32_t* ranks) {
  int32_t* table = type.table;
  int32_t* nodes = type.nodes;
  // A bid is above every number so far, and the first entry's is the lowest.
  Device::for_each_atomic(
      range, EF_LAMBDA(int64_t i) {
        Device::lower(&table[ids[i]], static_cast<int32_t>(tail.first() + i - range.first()));
      });
  Device::rank(
      range,
      EF_LAMBDA(int64_t i) { return table[ids[i]] == tail.first() + i - range.first() ? 1 : 0; },
      ranks);
  Device::for_each(
      range, EF_LAMBDA(int64_t i) {
        const int32_t* rank = &ranks[i - range.first()];
        if (rank[1] == rank[0]) return;
        nodes[tail.first() + *rank] = ids[i];
        table[ids[i]] = static_cast<int32_t>(tail.first() + *rank);
      });
  Device::for_each(range, EF_LAMBDA(int64_t i) { ids[i] = table[ids[i]]; });
  Device::for_each({}, EF_LAMBDA(int64_t) { *tail.count = tail.first() + ranks[range.size()]; });
}

/// The targets of the edges whose sources join trees. For the seeds, all are null.
struct Parents {
  const int32_t* numbers = nullptr;
  const int32_t* trees = nullptr;
  const int32_t* nodes = nullptr;  ///< Null unless they have the sources' type.
};

/// The same in trees, where each entry is a new node: two seeds may see one node at two times. Only
/// a self loop stays what it is, as some layers must know it.
template <class Device>
void number_in_trees(const NodeSet& type, Tail tail, Range range, Parents parents, int32_t* ids,
                     int32_t* ranks) {
  int32_t* nodes = type.nodes;
  int32_t* trees = type.trees;
  Device::rank(
      range,
      EF_LAMBDA(int64_t i) {
        return parents.nodes != nullptr && parents.nodes[parents.numbers[i]] == ids[i] ? 0 : 1;
      },
      ranks);
  Device::for_each(
      range, EF_LAMBDA(int64_t i) {
        const int32_t* rank = &ranks[i - range.first()];
        if (parents.numbers != nullptr && rank[1] == rank[0]) {
          ids[i] = parents.numbers[i];
          return;
        }
        const auto node = static_cast<int32_t>(tail.first() + *rank);
        nodes[node] = ids[i];
        trees[node] = parents.numbers != nullptr ? parents.trees[parents.numbers[i]]
                                                 : static_cast<int32_t>(i);
        ids[i] = node;
      });
  Device::for_each({}, EF_LAMBDA(int64_t) { *tail.count = tail.first() + ranks[range.size()]; });
}

/// Leaves the table as the next batch needs it.
template <class Device>
void forget(const NodeSet& type, int hops) {
  int32_t* table = type.table;
  const int32_t* nodes = type.nodes;
  Device::for_each(
      all_up_to(type.counts, hops, type.most[hops]),
      EF_LAMBDA(int64_t i) { table[nodes[i]] = kUnreached; });
}

}  // namespace edgefuse::detail::neighbors
