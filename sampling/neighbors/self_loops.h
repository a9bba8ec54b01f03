#pragma once

#include <edgefuse/sampling/neighbors/loops.h>

namespace edgefuse::detail::neighbors {

template <class Device>
void drop_loops(const Reach& reach, const EdgeSets& sets) {
  const EdgeSet all = sets.drawn, kept = sets.without_loops;
  const Range range = all_up_to(all.counts, reach.hops - 1, sets.most[reach.hops - 1]);
  int32_t* ranks = reach.ranks;
  Device::rank(
      range, EF_LAMBDA(int64_t i) { return all.sources[i] != all.targets[i] ? 1 : 0; }, ranks);
  Device::for_each(
      {.most = reach.hops},
      EF_LAMBDA(int64_t k) { kept.counts[k].value = ranks[all.counts[k].value]; });
  Device::for_each(
      range, EF_LAMBDA(int64_t i) {
        if (ranks[i + 1] == ranks[i]) return;
        kept.sources[ranks[i]] = all.sources[i];
        kept.targets[ranks[i]] = all.targets[i];
        kept.numbers[ranks[i]] = static_cast<int32_t>(i);
      });
}

/// The loops come last, as for any graph. Level by level, they follow that level's other edges.
template <class Device>
void add_loops(int hops, const NodeSet& type, int64_t most_edges, EdgeSet from, EdgeSet to) {
  const Count* nodes = type.counts;
  Device::for_each(
      {.most = hops + 1}, EF_LAMBDA(int64_t k) {
        to.counts[k].value = from.counts[k < hops ? k : hops - 1].value + nodes[k].value;
      });
  const int64_t most = most_edges + type.most[hops];
  Device::for_each(
      all_up_to(to.counts, hops, most), EF_LAMBDA(int64_t i) {
        const int64_t node = i - from.counts[hops - 1].value;
        to.sources[i] = node < 0 ? from.sources[i] : static_cast<int32_t>(node);
        to.targets[i] = node < 0 ? from.targets[i] : static_cast<int32_t>(node);
        int level = 0;
        while (node < 0 ? i >= from.counts[level].value : node >= nodes[level].value) ++level;
        const int64_t place = node < 0 ? i + (level > 0 ? nodes[level - 1].value : 0)
                                       : to.counts[level].value - nodes[level].value + node;
        to.numbers[place] = static_cast<int32_t>(i);
      });
}

/// Fills those of a relation's sets that are wanted, from the edges that were drawn.
template <class Device>
void edit_loops(const Reach& reach, const NodeSet& type, const EdgeSets& sets) {
  const int64_t most = sets.most[reach.hops - 1];
  if (sets.without_loops.sources != nullptr) drop_loops<Device>(reach, sets);
  if (sets.with_loops.sources != nullptr)
    add_loops<Device>(reach.hops, type, most, sets.drawn, sets.with_loops);
  if (sets.with_one_loop_each.sources != nullptr)
    add_loops<Device>(reach.hops, type, most, sets.without_loops, sets.with_one_loop_each);
}

}  // namespace edgefuse::detail::neighbors
