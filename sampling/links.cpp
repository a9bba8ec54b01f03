#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/detail/random_stream.h>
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

/// What becomes of an edge. The first edge of each pair of nodes stands for that pair.
enum class Fate : uint8_t { Train, TrainAgain, Val, Test, HeldOutAgain };

std::vector<Fate> fates_of(const detail::EdgeList& edges, bool bipartite, double val_share,
                           double test_share, uint64_t seed) {
  const auto& [sources, targets] = edges;
  std::vector<std::pair<uint64_t, int32_t>> by_pair;
  by_pair.reserve(sources.size());
  for (int32_t edge = 0; edge < std::ssize(sources); ++edge) {
    const int64_t target = targets[edge] + (bipartite ? int64_t{INT32_MAX} : 0);
    if (sources[edge] != target)
      by_pair.emplace_back(detail::pair_key(sources[edge], target), edge);
  }
  std::sort(by_pair.begin(), by_pair.end());
  const auto repeats = [&](size_t i) { return i > 0 && by_pair[i].first == by_pair[i - 1].first; };
  int64_t pairs = 0;
  for (size_t i = 0; i < by_pair.size(); ++i) pairs += repeats(i) ? 0 : 1;

  const std::vector<int32_t> ranks = detail::RandomStream(seed).permutation(pairs);
  const int64_t val_end = std::llround(val_share * static_cast<double>(pairs));
  const int64_t test_end = std::llround((val_share + test_share) * static_cast<double>(pairs));
  std::vector<Fate> fates(sources.size(), Fate::TrainAgain);
  int64_t pair = -1;
  for (size_t i = 0; i < by_pair.size(); ++i) {
    const int32_t rank = ranks[repeats(i) ? pair : ++pair];
    Fate& fate = fates[by_pair[i].second];
    if (rank >= test_end) {
      fate = repeats(i) ? Fate::TrainAgain : Fate::Train;
    } else {
      fate = repeats(i) ? Fate::HeldOutAgain : rank < val_end ? Fate::Val : Fate::Test;
    }
  }
  return fates;
}

/// The split, and each pair that is left to train on, once.
std::pair<LinkSplit, Tensor> deal_links(const Graph& graph, double val_share, double test_share,
                                        uint64_t seed) {
  if (!(val_share >= 0 && test_share >= 0 && val_share + test_share <= 1)) {
    fail("split_links: the shares {} and {} must be parts of 1", val_share, test_share);
  }
  const auto edges = detail::EdgeList::of(graph);
  const std::vector<Fate> fates = fates_of(edges, graph.bipartite(), val_share, test_share, seed);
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
  return deal_links(graph, val_share, test_share, seed).first;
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
  const auto [split, trained] = deal_links(data.graph, shares[1], shares[2], seed);
  Dataset task = data;
  task.graph = split.train.graph.to(data.device());
  for (Tensor* values : {&task.edge_weight, &task.edge_attr}) {
    if (values->defined()) *values = values->rows(split.train.edges.to(data.device()));
  }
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
  LinkBatch result{sampler.sample(all.flatten(), batch)};
  result.pairs = result.seeds.reshape(all.shape()).to(DType::Int64);
  result.labels =
      (arange(all.size(1), result.seeds.device()) < positives.size(1)).to(DType::Float32);
  return result;
}

}  // namespace edgefuse
