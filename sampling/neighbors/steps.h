#pragma once

#include <initializer_list>

#include <edgefuse/sampling/neighbors/draws.h>

#ifdef __CUDACC__
#define EF_LAMBDA [=] __device__
#else
#define EF_LAMBDA [=]
#endif

// Neighbour sampling as flat loops whose bounds stay in device memory. Both devices run these, and
// so give the same batches. A device is a type with
//   for_each(range, body), which calls body(i) in any order;
//   for_each_lowering(range, body), the same for a body that calls lower(place, value); and
//   rank(range, amount, ranks), which stores the sums of amount(i) before each i, and their total.
namespace edgefuse::detail::neighbors {

/// The numbers from *begin, or 0, to *end. There are at most `most`; or without an end, so many.
struct Range {
  EF_INLINE int64_t first() const { return begin != nullptr ? *begin : 0; }
  EF_INLINE int64_t size() const { return end != nullptr ? *end - first() : most; }

  const int64_t* begin = nullptr;
  const int64_t* end = nullptr;
  int64_t most = 1;
};

/// What a level has, and the one before it has not.
inline Range new_at(const Count* counts, int level, const int64_t* most) {
  return {level > 0 ? &counts[level - 1].value : nullptr, &counts[level].value, most[level]};
}

inline Range all_up_to(const Count* counts, int level, int64_t most) {
  return {nullptr, &counts[level].value, most};
}

/// Replaces nodes of the whole graph by their numbers. Those that are new make up a level, in the
/// order in which they first come.
template <class Device>
void number(const Reach& reach, int level, Range range, int32_t* ids) {
  int32_t* table = reach.table;
  int32_t* ranks = reach.ranks;
  int32_t* nodes = reach.nodes;
  Count* counts = reach.node_counts;
  const Range fresh = new_at(counts, level, reach.most_nodes);
  // A bid is above every number so far, and the first entry's is the lowest.
  Device::for_each_lowering(
      range, EF_LAMBDA(int64_t i) {
        Device::lower(&table[ids[i]], static_cast<int32_t>(fresh.first() + i - range.first()));
      });
  Device::rank(
      range,
      EF_LAMBDA(int64_t i) { return table[ids[i]] == fresh.first() + i - range.first() ? 1 : 0; },
      ranks);
  Device::for_each(
      range, EF_LAMBDA(int64_t i) {
        const int32_t* rank = &ranks[i - range.first()];
        if (rank[1] == rank[0]) return;
        nodes[fresh.first() + *rank] = ids[i];
        table[ids[i]] = static_cast<int32_t>(fresh.first() + *rank);
      });
  Device::for_each(range, EF_LAMBDA(int64_t i) { ids[i] = table[ids[i]]; });
  Device::for_each(
      {}, EF_LAMBDA(int64_t) { counts[level].value = fresh.first() + ranks[range.size()]; });
}

template <class Device>
void number_seeds(const Reach& reach, int64_t all_nodes) {
  const Range range{nullptr, reach.given_count, reach.most_seeds};
  const void* given = reach.given;
  const bool wide = reach.given_as_int64;
  int32_t* seeds = reach.seeds;
  // A bad seed is reported by a check that runs later.
  Device::for_each(
      range, EF_LAMBDA(int64_t i) {
        const int64_t seed =
            wide ? static_cast<const int64_t*>(given)[i] : static_cast<const int32_t*>(given)[i];
        seeds[i] = seed >= 0 && seed < all_nodes ? static_cast<int32_t>(seed) : 0;
      });
  number<Device>(reach, 0, range, seeds);
}

/// Gives the draws of a node that one hop has reached.
struct Hop {
  EF_INLINE Draws operator()(int32_t node) const {
    int first = 0;
    while (first < earlier && table[node] >= counts[first].value) ++first;
    return {whole, node, first < earlier ? job_fanout[first] : fanout, replace};
  }

  Whole whole;
  int64_t fanout = 0;
  bool replace = false;
  // The levels at which the whole batch may have reached it sooner.
  int earlier = 0;
  const int32_t* table = nullptr;
  const Count* counts = nullptr;
  int64_t job_fanout[kMostHops] = {};
};

template <class Device>
void draw_edges(const Job& job, const Reach& reach, int hop) {
  const bool is_a_share = &reach == &job.own && job.batch.given != nullptr;
  Hop draws_of{job.whole,       job.fanout[hop],      job.replace, is_a_share ? hop : 0,
               job.batch.table, job.batch.node_counts};
  for (int i = 0; i < hop; ++i) draws_of.job_fanout[i] = job.fanout[i];
  const Range frontier = new_at(reach.node_counts, hop, reach.most_nodes);
  const EdgeSet edges = reach.edges;
  const Range drawn = new_at(edges.counts, hop, reach.most_edges);
  const int32_t* nodes = reach.nodes;
  int32_t* ranks = reach.ranks;
  const uint64_t key = job.key;
  const int64_t* counter = job.counter;

  Device::rank(frontier, EF_LAMBDA(int64_t i) { return draws_of(nodes[i]).count(); }, ranks);
  Device::for_each(
      {}, EF_LAMBDA(int64_t) { edges.counts[hop].value = drawn.first() + ranks[frontier.size()]; });
  Device::for_each(
      frontier, EF_LAMBDA(int64_t i) {
        const int64_t first = drawn.first() + ranks[i - frontier.first()];
        const uint64_t batch = math::random_key(key + (counter != nullptr ? *counter : 0));
        Draws draws = draws_of(nodes[i]);
        draws.choose(math::random_key(batch + nodes[i]), &edges.numbers[first]);
        for (int32_t k = 0; k < draws.count(); ++k)
          edges.targets[first + k] = static_cast<int32_t>(i);
      });
  // A loop of its own, so that its cache misses overlap.
  const Whole whole = job.whole;
  Device::for_each(
      drawn, EF_LAMBDA(int64_t edge) {
        const int32_t place = edges.numbers[edge];
        edges.sources[edge] = whole.sources[place];
        if (whole.numbers != nullptr) edges.numbers[edge] = whole.numbers[place];
      });
  number<Device>(reach, hop + 1, drawn, edges.sources);
}

template <class Device>
void forget(const Reach& reach) {
  int32_t* table = reach.table;
  const int32_t* nodes = reach.nodes;
  Device::for_each(
      all_up_to(reach.node_counts, reach.hops, reach.most_nodes[reach.hops]),
      EF_LAMBDA(int64_t i) { table[nodes[i]] = kUnreached; });
}

template <class Device>
void drop_loops(const Reach& reach, EdgeSet kept) {
  const EdgeSet all = reach.edges;
  const Range range = all_up_to(all.counts, reach.hops - 1, reach.most_edges[reach.hops - 1]);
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
void add_loops(const Reach& reach, EdgeSet from, EdgeSet to) {
  const int hops = reach.hops;
  const Count* nodes = reach.node_counts;
  Device::for_each(
      {.most = hops + 1}, EF_LAMBDA(int64_t k) {
        to.counts[k].value = from.counts[k < hops ? k : hops - 1].value + nodes[k].value;
      });
  const int64_t most = reach.most_edges[hops - 1] + reach.most_nodes[hops];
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

template <class Device>
void run(const Job& job) {
  for (const Reach* reach : {&job.batch, &job.own}) {
    if (reach->given == nullptr) continue;
    number_seeds<Device>(*reach, job.whole.nodes);
    for (int hop = 0; hop < reach->hops; ++hop) draw_edges<Device>(job, *reach, hop);
  }
  for (const Reach* reach : {&job.batch, &job.own}) {
    if (reach->given != nullptr) forget<Device>(*reach);
  }
  if (job.without_loops.sources != nullptr) drop_loops<Device>(job.own, job.without_loops);
  if (job.with_loops.sources != nullptr) add_loops<Device>(job.own, job.own.edges, job.with_loops);
  if (job.with_one_loop_each.sources != nullptr)
    add_loops<Device>(job.own, job.without_loops, job.with_one_loop_each);
}

}  // namespace edgefuse::detail::neighbors
