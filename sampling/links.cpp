#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/detail/edge_values.h>
#include <edgefuse/datasets/detail/random_stream.h>
#include <edgefuse/datasets/detail/time_cuts.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/sampling/pair_set.h>
#include <edgefuse/sampling/recommend.h>

namespace edgefuse {
namespace {

void check_pairs(const char* function, const Tensor& pairs) {
  if (pairs.dim() != 2 || pairs.size(0) != 2)
    fail("{}: pairs must be [2, pairs], not {}", function, to_string(pairs.shape()));
}

/// What becomes of an edge. One edge of each pair of nodes stands for that pair.
enum class Fate : uint8_t { Train, Val, Test, HeldOutAgain, TrainAgain };

/// The edges but for loops, pair by pair.
class EdgesByPair {
 public:
  explicit EdgesByPair(const Graph& graph) : edges_(graph.num_edges()) {
    const auto [sources, targets] = detail::EdgeList::of(graph);
    by_pair_.reserve(sources.size());
    for (int32_t edge = 0; edge < std::ssize(sources); ++edge) {
      const int64_t target = targets[edge] + (graph.bipartite() ? int64_t{INT32_MAX} : 0);
      if (sources[edge] != target)
        by_pair_.emplace_back(detail::pair_key(sources[edge], target), edge);
    }
    std::sort(by_pair_.begin(), by_pair_.end());
  }

  /// Of each pair, the first edge that has the least of `keys`.
  std::vector<int32_t> leaders(const std::vector<double>& keys) const {
    std::vector<int32_t> found;
    for (size_t i = 0; i < by_pair_.size(); ++i) {
      const int32_t edge = by_pair_[i].second;
      if (!repeats(i)) found.push_back(edge);
      if (keys[edge] < keys[found.back()]) found.back() = edge;
    }
    return found;
  }

  /// For each edge, its pair's part of a random split. A loop is for training.
  std::vector<double> dealt(double val_share, double test_share, uint64_t seed) const {
    if (!(val_share >= 0 && test_share >= 0 && val_share + test_share <= 1))
      fail("split_links: the shares {} and {} must be parts of 1", val_share, test_share);
    std::vector<double> parts(edges_);
    const int64_t pairs = std::ssize(leaders(parts));
    const std::vector<int32_t> ranks = detail::RandomStream(seed).permutation(pairs);
    const int64_t val_end = std::llround(val_share * static_cast<double>(pairs));
    const int64_t test_end = std::llround((val_share + test_share) * static_cast<double>(pairs));
    int64_t pair = -1;
    for (size_t i = 0; i < by_pair_.size(); ++i) {
      const int32_t rank = ranks[repeats(i) ? pair : ++pair];
      parts[by_pair_[i].second] = rank >= test_end ? 0 : rank < val_end ? 1 : 2;
    }
    return parts;
  }

  /// A pair belongs to the first part that it has an edge in.
  std::vector<Fate> fates(const std::vector<double>& parts) const {
    std::vector<Fate> all;
    all.reserve(parts.size());
    for (const double part : parts)
      all.push_back(part == 0 ? Fate::TrainAgain : Fate::HeldOutAgain);
    for (const int32_t edge : leaders(parts))
      all[edge] = static_cast<Fate>(std::clamp(parts[edge], 0.0, 3.0));
    return all;
  }

 private:
  bool repeats(size_t i) const { return i > 0 && by_pair_[i].first == by_pair_[i - 1].first; }

  int64_t edges_;
  std::vector<std::pair<uint64_t, int32_t>> by_pair_;
};

std::vector<Fate> fates_of(const Dataset& data, const std::array<double, 3>& shares,
                           uint64_t seed) {
  const EdgesByPair pairs(data.graph);
  if (data.edge_split.defined()) return pairs.fates(data.edge_split.to_vector<double>());
  if (!data.edge_time.defined()) return pairs.fates(pairs.dealt(shares[1], shares[2], seed));
  const Tensor times = data.edge_time.to(Device::cpu());
  require(eq(times, times), times, "edge {position} has no time to be split by");
  const Tensor firsts = times.rows(tensor(pairs.leaders(times.to_vector<double>())));
  return pairs.fates(detail::parts_by_time(times, firsts, shares).to_vector<double>());
}

/// The split, and each pair that is left to train on, once.
std::pair<LinkSplit, Tensor> deal_links(const Graph& graph, const std::vector<Fate>& fates) {
  const auto edges = detail::EdgeList::of(graph);
  const auto edges_of = [&](Fate one, Fate other) {
    std::vector<int32_t> chosen;
    for (int32_t edge = 0; edge < std::ssize(fates); ++edge) {
      if (fates[edge] == one || fates[edge] == other) chosen.push_back(edge);
    }
    return chosen;
  };
  const auto ends_of = [&](const std::vector<int32_t>& chosen) {
    std::vector<int64_t> ends;
    ends.reserve(2 * chosen.size());
    for (const int32_t edge : chosen) ends.push_back(edges.sources[edge]);
    for (const int32_t edge : chosen) ends.push_back(edges.targets[edge]);
    return tensor(ends, {2, std::ssize(chosen)});
  };
  const auto pairs_of = [&](Fate fate) { return ends_of(edges_of(fate, fate)); };
  const std::vector<int32_t> kept = edges_of(Fate::Train, Fate::TrainAgain);
  const Graph left = graph.bipartite()
                         ? Graph(ends_of(kept), graph.num_sources(), graph.num_targets())
                         : Graph(ends_of(kept), graph.num_nodes());
  return {{{left, arange(graph.num_sources()).to(DType::Int32), tensor(kept)},
           pairs_of(Fate::Val),
           pairs_of(Fate::Test)},
          pairs_of(Fate::Train)};
}

}  // namespace

LinkSplit split_links(const Graph& graph, double val_share, double test_share, uint64_t seed) {
  const EdgesByPair pairs(graph);
  return deal_links(graph, pairs.fates(pairs.dealt(val_share, test_share, seed))).first;
}

Dataset link_task(const Dataset& data, const std::array<double, 3>& shares, uint64_t seed) {
  if (!(shares[0] > 0 && std::abs(shares[0] + shares[1] + shares[2] - 1) < 1e-9)) {
    fail(
        "the shares of a link task must add up to 1, with some for training, but are {}, {} and {}",
        shares[0], shares[1], shares[2]);
  }
  if (data.graph.bipartite())
    fail("link_task: a Dataset has one set of nodes, so number the targets after the sources");
  if (const auto& encoding = data.preprocessing.encoding;
      encoding && !encoding->edge_types.empty() &&
      (encoding->edge_types.size() > 1 || encoding->edge_types.front().is_labelled))
    fail("a link task takes one table of edges, with no labels");
  const auto [split, trained] = deal_links(data.graph, fates_of(data, shares, seed));
  if (trained.numel() == 0) fail("{} has no pair of nodes to train on", data.name);
  Dataset task = data;
  task.graph = split.train.graph.to(data.device());
  detail::take_edge_values(task, split.train.edges);
  // The whole graph's degrees would count the held-out edges.
  task.x = detail::features_with_graph(data, split.train.graph);
  const detail::PairsBySplit linked{trained, split.val, split.test};
  detail::set_pairs(task, linked,
                    detail::unlinked_pairs(NegativeSampler(data.graph, seed, data.batch), linked));
  task.graph_y = {};
  task.class_names.clear();
  task.task = Task::Link;
  task.preprocessing.task.reset();  // It says how to load the graph, whose labels no longer count.
  task.preprocessing.has_two_sides = detail::Candidates(data.graph).are_two_sides;
  task.preprocessing.split = shares;
  task.preprocessing.split_seed = seed;
  return task;
}

Tensor link_scores(const Tensor& embeddings, const Tensor& pairs) {
  return link_scores(embeddings, embeddings, pairs);
}

Tensor link_scores(const Tensor& of_sources, const Tensor& of_targets, const Tensor& pairs) {
  check_pairs("link_scores", pairs);
  return (of_sources.rows(pairs.select(0, 0)) * of_targets.rows(pairs.select(0, 1)))
      .sum(1)
      .unsqueeze(1);
}

LinkBatch sample_links(const NeighborSampler& sampler, const Tensor& positives,
                       const Tensor& negatives, uint64_t batch) {
  for (const Tensor& pairs : {positives, negatives}) check_pairs("sample_links", pairs);
  const Tensor all = cat({positives.to(Device::cpu()), negatives.to(Device::cpu())}, 1);
  LinkBatch result{sampler.sample(Seeds{all.select(0, 0), all.select(0, 1)}, batch)};
  result.seeds = cat({result.seeds, result.partners});
  result.pairs = result.seeds.reshape(all.shape()).to(DType::Int64);
  result.labels =
      (arange(all.size(1), result.seeds.device()) < positives.size(1)).to(DType::Float32);
  return result;
}

}  // namespace edgefuse
