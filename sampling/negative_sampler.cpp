#include <algorithm>
#include <array>
#include <tuple>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/negative_sampler.h>
#include <edgefuse/sampling/pair_set.h>
#include <edgefuse/sampling/sides.h>

namespace edgefuse {

using detail::pair_key;
using detail::Side;

/// The pairs that could be drawn if there were no edges.
struct NegativeSampler::Candidates {
  int64_t nodes = 0;
  int64_t first_target = 0;     ///< A bipartite graph's targets are numbered after its sources.
  std::vector<int32_t> graphs;  ///< Each node's; empty if there is one.
  std::vector<Side> sides;      ///< Each node's; empty if there are none.
  /// The first nodes, and for each graph the second. Empty if any node will do.
  std::vector<int32_t> firsts;
  std::vector<std::vector<int32_t>> seconds;
  int64_t pairs = 0;

  int32_t graph_of(int64_t node) const { return graphs.empty() ? 0 : graphs[node]; }
  Side side_of(int64_t node) const { return sides.empty() ? Side::Either : sides[node]; }

  bool has(int64_t a, int64_t b) const {
    return a != b && graph_of(a) == graph_of(b) &&
           (side_of(a) != side_of(b) || side_of(a) == Side::Either);
  }

  void list(int64_t num_graphs) {
    const bool is_any_node = graphs.empty() && sides.empty();
    if (!is_any_node) seconds.resize(num_graphs);
    std::vector<std::array<int64_t, 3>> counts(num_graphs);
    for (int32_t node = 0; node < nodes; ++node) {
      ++counts[graph_of(node)][static_cast<size_t>(side_of(node))];
      if (is_any_node) continue;
      if (side_of(node) != Side::Target) firsts.push_back(node);
      if (side_of(node) != Side::Source) seconds[graph_of(node)].push_back(node);
    }
    for (const auto& [sources, targets, either] : counts)
      pairs += sources * targets + either * (sources + targets) + either * (either - 1) / 2;
  }

  /// It is a loop if the first node's graph has no second.
  std::pair<int64_t, int64_t> draw(detail::RandomStream& random) const {
    if (firsts.empty()) return {random.below(nodes), random.below(nodes)};
    const int32_t first = firsts[random.below(std::ssize(firsts))];
    const std::vector<int32_t>& peers = seconds[graph_of(first)];
    return {first, peers.empty() ? first : peers[random.below(std::ssize(peers))]};
  }
};

/// The candidates that are not to be drawn. Each call of without() adds a set to those before.
struct NegativeSampler::Excluded {
  detail::PairSet pairs;
  std::shared_ptr<const Excluded> before;

  Excluded(const detail::EdgeList& edges, const NegativeSampler& sampler)
      : pairs(std::ssize(edges.sources)), before(sampler.excluded_) {
    constexpr size_t kAhead = 16;
    const auto& [sources, targets] = edges;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (i + kAhead < sources.size())
        pairs.prefetch(pair_key(sources[i + kAhead], targets[i + kAhead]));
      const uint64_t key = pair_key(sources[i], targets[i]);
      if (sampler.candidates_->has(sources[i], targets[i]) && !sampler.is_excluded(key))
        pairs.insert(key);
    }
  }
};

NegativeSampler::NegativeSampler(const Graph& graph, uint64_t seed, const Membership& batch,
                                 bool keep_sides)
    : seed_(seed) {
  Candidates candidates{.first_target = graph.bipartite() ? graph.num_sources() : 0};
  candidates.nodes = candidates.first_target + graph.num_targets();
  auto edges = detail::EdgeList::of(graph);
  if (graph.bipartite()) {
    if (batch.defined()) fail("NegativeSampler: a bipartite graph cannot have a batch");
    if (candidates.nodes > INT32_MAX)
      fail("NegativeSampler: {} sources and targets are too many", candidates.nodes);
    for (int32_t& target : edges.targets) target += static_cast<int32_t>(candidates.first_target);
    candidates.sides.assign(candidates.first_target, Side::Source);
    candidates.sides.resize(candidates.nodes, Side::Target);
  } else if (keep_sides) {
    candidates.sides = detail::two_sides(edges, candidates.nodes);
  }
  if (batch.defined()) {
    candidates.graphs = batch.index().to_vector<int32_t>();
    if (std::ssize(candidates.graphs) != candidates.nodes)
      fail("NegativeSampler: the graph has {} nodes, but the batch has {}", candidates.nodes,
           candidates.graphs.size());
  }
  candidates.list(batch.defined() ? batch.num_graphs() : 1);
  candidates_ = std::make_shared<Candidates>(std::move(candidates));
  excluded_ = std::make_shared<Excluded>(edges, *this);
}

NegativeSampler NegativeSampler::without(const Tensor& pairs) const {
  const int64_t first_target = candidates_->first_target, nodes = candidates_->nodes;
  const Graph checked(pairs, first_target > 0 ? first_target : nodes, nodes - first_target);
  auto edges = detail::EdgeList::of(checked);
  for (int32_t& target : edges.targets) target += static_cast<int32_t>(first_target);
  NegativeSampler narrower = *this;
  narrower.excluded_ = std::make_shared<Excluded>(edges, *this);
  return narrower;
}

bool NegativeSampler::is_excluded(uint64_t key) const {
  for (const Excluded* set = excluded_.get(); set != nullptr; set = set->before.get()) {
    if (set->pairs.contains(key)) return true;
  }
  return false;
}

int64_t NegativeSampler::num_pairs() const {
  int64_t count = candidates_->pairs;
  for (const Excluded* set = excluded_.get(); set != nullptr; set = set->before.get())
    count -= set->pairs.size();
  return count;
}

Tensor NegativeSampler::sample(int64_t count, uint64_t batch) const {
  constexpr int kMostTries = 100'000;
  constexpr int64_t kPairsATask = 512;
  const auto refuse = [&] {
    fail("NegativeSampler: nearly every pair of the {} nodes is linked{}", candidates_->nodes,
         candidates_->sides.empty() ? "" : ", or lies on one of the graph's two sides");
  };
  if (count > 0 && num_pairs() == 0) refuse();
  Tensor pairs = empty({2, count}, {.dtype = DType::Int64});
  auto* ends = pairs.data_to_fill<int64_t>();
  // Apart from the streams of nodes, which a neighbour sampler with the same seed uses.
  const auto stream = [&](int64_t i) { return detail::stream_for(seed_, batch, INT32_MAX + i); };
  detail::parallel_for(detail::ceil_div(count, kPairsATask), [&](int64_t task) {
    const int64_t begin = task * kPairsATask, end = std::min(begin + kPairsATask, count);
    for (int64_t i = begin; i < end; ++i) {
      detail::RandomStream random = stream(i);
      const auto [from, to] = candidates_->draw(random);
      for (const Excluded* set = excluded_.get(); set != nullptr; set = set->before.get())
        set->pairs.prefetch(pair_key(from, to));
    }
    for (int64_t i = begin; i < end; ++i) {
      detail::RandomStream random = stream(i);
      auto [from, to] = candidates_->draw(random);
      for (int tries = 1; from == to || is_excluded(pair_key(from, to)); ++tries) {
        if (tries == kMostTries) refuse();
        std::tie(from, to) = candidates_->draw(random);
      }
      ends[i] = from;
      ends[count + i] = to - candidates_->first_target;
    }
  });
  return pairs;
}

}  // namespace edgefuse
