#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/links.h>

namespace edgefuse {
namespace {

using Pair = std::pair<int32_t, int32_t>;

Pair unordered(int32_t a, int32_t b) { return std::minmax(a, b); }

void check_pairs(const char* function, const Tensor& pairs) {
  if (pairs.dim() != 2 || pairs.size(0) != 2)
    fail("{}: pairs must be [2, pairs], not {}", function, to_string(pairs.shape()));
}

}  // namespace

LinkSplit split_links(const Graph& graph, double val_share, double test_share, uint64_t seed) {
  if (!(val_share >= 0 && test_share >= 0 && val_share + test_share <= 1)) {
    fail("split_links: the shares {} and {} must be parts of 1", val_share, test_share);
  }
  const int64_t nodes = graph.num_nodes();
  const auto [sources, targets] = detail::EdgeList::of(graph);
  std::vector<Pair> pairs;
  for (size_t edge = 0; edge < sources.size(); ++edge) {
    if (sources[edge] != targets[edge]) pairs.push_back(unordered(sources[edge], targets[edge]));
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  const std::vector<int32_t> ranks = detail::RandomStream(seed).permutation(std::ssize(pairs));
  const auto count_of = [&](double share) {
    return std::llround(share * static_cast<double>(pairs.size()));
  };
  const int64_t val_end = count_of(val_share);
  const int64_t test_end = count_of(val_share + test_share);

  detail::EdgeList train, val, test;
  std::vector<int32_t> kept;
  std::vector<bool> listed(pairs.size());
  for (int32_t edge = 0; edge < std::ssize(sources); ++edge) {
    const auto pair =
        std::ranges::lower_bound(pairs, unordered(sources[edge], targets[edge])) - pairs.begin();
    if (sources[edge] == targets[edge] || ranks[pair] >= test_end) {
      train.add(sources[edge], targets[edge]);
      kept.push_back(edge);
    } else if (!listed[pair]) {
      listed[pair] = true;
      (ranks[pair] < val_end ? val : test).add(sources[edge], targets[edge]);
    }
  }
  return {{std::move(train).into_graph(nodes), arange(nodes).to(DType::Int32), tensor(kept)},
          std::move(val).into_graph(nodes).edge_index(),
          std::move(test).into_graph(nodes).edge_index()};
}

struct NegativeSampler::State {
  detail::Adjacency adjacency;
  uint64_t seed;
  std::vector<int32_t> graphs;  ///< Each node's; empty if there is one.
  std::vector<std::vector<int32_t>> members;
};

NegativeSampler::NegativeSampler(const Graph& graph, uint64_t seed, const Membership& batch) {
  State state{detail::Adjacency(graph), seed};
  if (batch.defined()) {
    state.graphs = batch.index().to_vector<int32_t>();
    if (std::ssize(state.graphs) != graph.num_nodes())
      fail("NegativeSampler: the graph has {} nodes, but the batch has {}", graph.num_nodes(),
           state.graphs.size());
    state.members = detail::nodes_of_each_graph(state.graphs, batch.num_graphs());
  }
  state_ = std::make_shared<State>(std::move(state));
}

Tensor NegativeSampler::sample(int64_t count, uint64_t batch) const {
  constexpr int kMostTries = 10'000;
  const detail::Adjacency& adjacency = state_->adjacency;
  const int64_t nodes = adjacency.num_nodes();
  const auto joins = [&](int64_t from, int64_t to) {
    return std::ranges::binary_search(adjacency.targets(static_cast<int32_t>(from)), to);
  };
  Tensor pairs = empty({2, count}, {.dtype = DType::Int64});
  auto* ends = pairs.mutable_data<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    // Apart from the streams of nodes, which a neighbour sampler with the same seed uses.
    detail::RandomStream random = detail::stream_for(state_->seed, batch, INT32_MAX + i);
    int64_t &from = ends[i] = 0, &to = ends[count + i] = 0;
    for (int tries = 0; from == to || joins(from, to) || joins(to, from); ++tries) {
      if (tries == kMostTries || nodes < 2)
        fail("NegativeSampler: nearly every pair of the {} nodes is linked", nodes);
      from = random.below(nodes);
      const auto* peers = state_->graphs.empty() ? nullptr : &state_->members[state_->graphs[from]];
      to = peers != nullptr ? (*peers)[random.below(std::ssize(*peers))] : random.below(nodes);
    }
  }
  return pairs;
}

Dataset link_task(const Dataset& data, const std::array<double, 3>& shares, uint64_t seed) {
  if (!(shares[0] > 0 && std::abs(shares[0] + shares[1] + shares[2] - 1) < 1e-9)) {
    fail(
        "the shares of a link task must add up to 1, with some for training, but are {}, {} and {}",
        shares[0], shares[1], shares[2]);
  }
  const LinkSplit split = split_links(data.graph, shares[1], shares[2], seed);
  Dataset task = data;
  task.graph = split.train.graph.to(data.device());
  for (Tensor* values : {&task.edge_weight, &task.edge_attr}) {
    if (values->defined()) *values = values->rows(split.train.edges.to(data.device()));
  }
  // The whole graph's degrees would count the held-out edges.
  task.x = detail::features_with_graph(data, split.train.graph);
  // Holding out all the edges that are left lists each of their pairs once.
  const Tensor trained = split_links(split.train.graph, 1, 0).val;
  const NegativeSampler unlinked(data.graph, seed, data.batch);
  std::vector<Tensor> pairs, labels;
  int64_t first = 0;
  for (const auto& [rows, linked] :
       {std::pair{&task.train, trained}, {&task.val, split.val}, {&task.test, split.test}}) {
    const int64_t count = linked.size(1);
    pairs.insert(pairs.end(), {linked, unlinked.sample(count, pairs.size())});
    labels.insert(labels.end(), {ones({count, 1}), zeros({count, 1})});
    *rows = first + arange(2 * count, data.device());
    first += 2 * count;
  }
  task.pairs = cat(pairs, 1).to(data.device());
  task.y = cat(labels).to(data.device());
  task.graph_y = {};
  task.class_names.clear();
  task.task = Task::Link;
  task.preprocessing.task.reset();  // It says how to load the graph, whose labels no longer count.
  task.preprocessing.split = shares;
  task.preprocessing.split_seed = seed;
  return task;
}

Tensor link_scores(const Tensor& embeddings, const Tensor& pairs) {
  check_pairs("link_scores", pairs);
  return (embeddings.rows(pairs.select(0, 0)) * embeddings.rows(pairs.select(0, 1)))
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
