#pragma once

#include <initializer_list>

#include <edgefuse/sampling/neighbors/draws.h>
#include <edgefuse/sampling/neighbors/numbering.h>
#include <edgefuse/sampling/neighbors/self_loops.h>

namespace edgefuse::detail::neighbors {

EF_INLINE double entry(const Column& column, int64_t i) {
  switch (column.dtype) {
    case DType::Int32:
      return static_cast<const int32_t*>(column.values)[i];
    case DType::Int64:
      return static_cast<double>(static_cast<const int64_t*>(column.values)[i]);
    case DType::Float32:
      return static_cast<const float*>(column.values)[i];
    default:
      return static_cast<const double*>(column.values)[i];
  }
}

/// Reads seeds. A bad one is reported by a check that runs later.
struct SeedAt {
  SeedAt(const Reach& reach, size_t end)
      : given(reach.ends[end].given),
        nodes(static_cast<double>(reach.types[reach.ends[end].type].in_whole)) {}

  EF_INLINE int32_t operator()(int64_t i) const {
    const double seed = entry(given, i);
    return seed >= 0 && seed < nodes ? static_cast<int32_t>(seed) : 0;
  }

  Column given;
  double nodes;
};

inline Range seeds_of(const Reach& reach) { return {nullptr, reach.seed_count, reach.most_seeds}; }

template <class Device>
void note_times(const Job& job) {
  const SeedAt seed_at(job.own, 0);
  const Column given = job.given_times;
  const double* of_nodes = job.node_times;
  double* times = job.seed_times;
  Device::for_each(
      seeds_of(job.own), EF_LAMBDA(int64_t i) {
        times[i] = given.values != nullptr ? entry(given, i) : of_nodes[seed_at(i)];
      });
}

/// Makes the lists of partners, or empties them. Their order may vary, and decides nothing.
template <class Device>
void list_partners(const Job& job, bool adds) {
  const Reach& reach = job.batch.ends.empty() ? job.own : job.batch;
  int32_t* next = job.partners.next;
  int32_t* others = job.partners.others;
  for (const int end : {0, 1}) {
    const SeedAt own(reach, end), other(reach, 1 - end);
    int32_t* heads = job.partners.heads[end];
    Device::for_each_atomic(
        seeds_of(reach), EF_LAMBDA(int64_t i) {
          const auto place = static_cast<int32_t>(2 * i + end);
          others[place] = other(i);
          next[place] = Device::exchange(&heads[own(i)], adds ? place : kUnreached);
        });
  }
}

inline Hidden hidden_in(const Job& job, const Whole& whole) {
  const std::vector<Ends>& ends = job.own.ends;
  for (size_t end = 0; ends.size() == 2 && end < 2; ++end) {
    if (whole.source_type == ends[end].type && whole.target_type == ends[1 - end].type)
      return {job.partners.heads[end], job.partners.heads[1 - end], job.partners.next,
              job.partners.others};
  }
  return {};
}

template <class Device>
void number_seeds(const Job& job, const Reach& reach, size_t end, Tail tail) {
  const SeedAt seed_at(reach, end);
  const NodeSet& type = reach.types[reach.ends[end].type];
  int32_t* seeds = reach.ends[end].numbered;
  Device::for_each(seeds_of(reach), EF_LAMBDA(int64_t i) { seeds[i] = seed_at(i); });
  job.seed_times != nullptr
      ? number_in_trees<Device>(type, tail, seeds_of(reach), {}, seeds, reach.ranks)
      : number<Device>(type, tail, seeds_of(reach), seeds, reach.ranks);
}

/// Gives the draws of a sampled node that one hop has reached.
struct Hop {
  EF_INLINE Draws operator()(int64_t i) const {
    const int32_t node = nodes[i];
    int first = 0;
    while (first < earlier && table[node] >= counts[first].value) ++first;
    return {rule, node, fanout[first < earlier ? first : hop],
            trees != nullptr ? seed_times[trees[i]] : 0};
  }

  Rule rule;
  int hop = 0;
  const int32_t* nodes = nullptr;
  const int32_t* trees = nullptr;
  const double* seed_times = nullptr;
  // The levels at which the whole batch may have reached it sooner.
  int earlier = 0;
  const int32_t* table = nullptr;
  const Count* counts = nullptr;
  int64_t fanout[kMostHops] = {};
};

inline Hop hop_in(const Job& job, const Reach& reach, const Whole& whole, int hop) {
  const NodeSet& targets = reach.types[whole.target_type];
  Hop draws{{whole.starts, whole.sources, whole.totals, whole.times, hidden_in(job, whole),
             job.replace, job.latest},
            hop,
            targets.nodes,
            targets.trees,
            job.seed_times};
  for (int i = 0; i <= hop; ++i) draws.fanout[i] = whole.fanout[i];
  if (&reach == &job.own && job.batch.ranks != nullptr) {
    draws.earlier = hop;
    draws.table = job.batch.types[whole.target_type].table;
    draws.counts = job.batch.types[whole.target_type].counts;
  }
  return draws;
}

template <class Device>
void draw_edges(const Job& job, const Reach& reach, size_t relation, int hop, Tail tail) {
  const Whole& whole = job.wholes[relation];
  const NodeSet &from = reach.types[whole.source_type], &to = reach.types[whole.target_type];
  const Hop draws_of = hop_in(job, reach, whole, hop);
  const Range frontier = new_at(to.counts, hop, to.most);
  const EdgeSet edges = reach.relations[relation].drawn;
  const Range drawn = new_at(edges.counts, hop, reach.relations[relation].most);
  int32_t* ranks = reach.ranks;
  const uint64_t key = job.key, salt = uint64_t{relation} << 32U;
  const int64_t* counter = job.counter;

  Device::rank(frontier, EF_LAMBDA(int64_t i) { return draws_of(i).count(); }, ranks);
  Device::for_each(
      {}, EF_LAMBDA(int64_t) { edges.counts[hop].value = drawn.first() + ranks[frontier.size()]; });
  Device::for_each(
      frontier, EF_LAMBDA(int64_t i) {
        const int64_t first = drawn.first() + ranks[i - frontier.first()];
        const uint64_t batch = math::random_key(key + (counter != nullptr ? *counter : 0));
        Draws draws = draws_of(i);
        draws.choose(math::random_key(batch + salt + draws_of.nodes[i]), &edges.numbers[first]);
        for (int32_t k = 0; k < draws.count(); ++k)
          edges.targets[first + k] = static_cast<int32_t>(i);
      });
  // A loop of its own, so that its cache misses overlap.
  const int32_t* sources = whole.sources;
  const int32_t* numbers = whole.numbers;
  Device::for_each(
      drawn, EF_LAMBDA(int64_t edge) {
        const int32_t place = edges.numbers[edge];
        edges.sources[edge] = sources[place];
        if (numbers != nullptr) edges.numbers[edge] = numbers[place];
      });
  const Parents parents{edges.targets, to.trees, &from == &to ? to.nodes : nullptr};
  job.seed_times != nullptr
      ? number_in_trees<Device>(from, tail, drawn, parents, edges.sources, ranks)
      : number<Device>(from, tail, drawn, edges.sources, ranks);
}

template <class Device>
void add_level(const Job& job, const Reach& reach, int level) {
  std::vector<bool> is_begun(reach.types.size(), false);
  const auto tail_of = [&](int type) {
    const Tail tail(reach.types[type], level, is_begun[type]);
    is_begun[type] = true;
    return tail;
  };
  for (size_t end = 0; level == 0 && end < reach.ends.size(); ++end)
    number_seeds<Device>(job, reach, end, tail_of(reach.ends[end].type));
  for (size_t i = 0; level > 0 && i < job.wholes.size(); ++i) {
    reach.relations[i].may_grow[level - 1]
        ? draw_edges<Device>(job, reach, i, level - 1, tail_of(job.wholes[i].source_type))
        : add_nothing<Device>(reach.relations[i].drawn.counts, level - 1);
  }
  for (size_t type = 0; type < is_begun.size(); ++type) {
    if (!is_begun[type]) add_nothing<Device>(reach.types[type].counts, level);
  }
}

template <class Device>
void run(const Job& job) {
  const bool has_pairs = job.own.ends.size() == 2;
  if (job.seed_times != nullptr) note_times<Device>(job);
  if (has_pairs) list_partners<Device>(job, true);
  for (const Reach* reach : {&job.batch, &job.own}) {
    for (int level = 0; reach->ranks != nullptr && level <= reach->hops; ++level)
      add_level<Device>(job, *reach, level);
  }
  if (has_pairs) list_partners<Device>(job, false);
  for (const Reach* reach : {&job.batch, &job.own}) {
    for (const NodeSet& type : reach->types) {
      if (type.table != nullptr) forget<Device>(type, reach->hops);
    }
  }
  for (size_t i = 0; i < job.wholes.size(); ++i)
    edit_loops<Device>(job.own, job.own.types[job.wholes[i].target_type], job.own.relations[i]);
}

}  // namespace edgefuse::detail::neighbors
