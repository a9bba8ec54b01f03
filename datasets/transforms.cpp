#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/detail/edge_values.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/detail/random_stream.h>
#include <edgefuse/datasets/detail/time_cuts.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse {

namespace {

// For each edge from `first` on, which are sorted by target and then source, the first earlier edge
// that it reverses. Each earlier edge is its own origin.
Tensor origins_of_reverses(const Graph& graph, int64_t first) {
  const auto [sources, targets] = detail::EdgeList::of(graph);
  std::vector<std::pair<int32_t, int32_t>> reversed;
  for (int64_t edge = first; edge < graph.num_edges(); ++edge)
    reversed.emplace_back(targets[edge], sources[edge]);
  std::vector<int64_t> origins(graph.num_edges());
  for (int64_t edge = first - 1; edge >= 0; --edge) {
    origins[edge] = edge;
    const std::pair ends{sources[edge], targets[edge]};
    const auto found = std::ranges::lower_bound(reversed, ends);
    if (found != reversed.end() && *found == ends)
      origins[first + (found - reversed.begin())] = edge;
  }
  return tensor(origins).to(graph.device());
}

// The labelled rows in random order: for classification by class, and else all together.
std::map<int64_t, std::vector<int64_t>> strata_of(const Dataset& data, uint64_t seed) {
  const Tensor& labels = data.labels();
  if (!labels.defined()) fail("cannot split {}: it has no labels", data.name);
  if (data.task == Task::Link)
    fail("cannot split {} anew: its edges would give the held-out pairs away", data.name);
  const auto strata =
      (labels.dim() == 1 ? labels : where(detail::is_labelled(labels), 0, -1)).to_vector<int64_t>();
  std::map<int64_t, std::vector<int64_t>> members;
  for (const int32_t row : detail::RandomStream(seed).permutation(std::ssize(strata))) {
    if (strata[row] >= 0) members[strata[row]].push_back(row);
  }
  return members;
}

using SplitRows = std::array<std::vector<int64_t>, 3>;

void set_split(Dataset& data, SplitRows parts) {
  for (std::vector<int64_t>& part : parts) std::ranges::sort(part);
  data.train = tensor(parts[0]).to(data.device());
  data.val = tensor(parts[1]).to(data.device());
  data.test = tensor(parts[2]).to(data.device());
}

void check_shares(const std::array<double, 3>& shares) {
  const auto [train, val, test] = shares;
  if (train > 0 && val >= 0 && test >= 0 && train + val + test <= 1 + 1e-9) return;
  fail(
      "the shares of a split must add up to at most 1, with some for training, but are {}, {} and "
      "{}",
      train, val, test);
}

}  // namespace

Graph to_undirected(const Graph& graph) {
  if (graph.bipartite()) fail("to_undirected: a bipartite graph has no reverse edges");
  auto edges = detail::EdgeList::of(graph);
  detail::Adjacency(graph).for_each_one_way_edge(
      [&](int32_t from, int32_t to) { edges.add(to, from); });
  if (std::ssize(edges.sources) == graph.num_edges()) return graph;
  return std::move(edges).into_graph(graph.num_nodes()).to(graph.device());
}

Dataset to_undirected(Dataset data) {
  const int64_t given = data.graph.num_edges();
  const Graph both_ways = to_undirected(data.graph);
  if (both_ways.num_edges() > given) data.x = detail::features_with_graph(data, both_ways);
  data.graph = both_ways;
  data.preprocessing.undirected = true;
  if (data.graph.num_edges() > given && detail::has_edge_values(data))
    detail::take_edge_values(data, origins_of_reverses(data.graph, given));
  return data;
}

Dataset random_split(Dataset data, const std::array<double, 3>& shares, uint64_t seed) {
  check_shares(shares);
  SplitRows parts;
  for (const auto& [stratum, nodes] : strata_of(data, seed)) {
    double share = 0;
    for (size_t part = 0, next = 0; part < parts.size(); ++part) {
      share += shares[part];
      const auto end = std::clamp<size_t>(std::llround(share * static_cast<double>(nodes.size())),
                                          1, nodes.size());
      while (next < end) parts[part].push_back(nodes[next++]);
    }
  }
  set_split(data, std::move(parts));
  data.preprocessing.split = shares;
  data.preprocessing.split_seed = seed;
  return data;
}

Dataset time_split(Dataset data, const std::array<double, 3>& shares) {
  check_shares(shares);
  if (!data.is_timed() || !data.y.defined())
    fail("cannot split {} by time: it has no nodes with labels and times", data.name);
  const Tensor rows = mask_to_index(detail::is_labelled(data.y));
  const Tensor times = data.node_time.rows(rows);
  require(eq(times, times), rows, "node {value} has a label, and no time to be split by");
  const Tensor parts = detail::parts_by_time(times, times, shares);
  int part = 0;
  for (Tensor* split : {&data.train, &data.val, &data.test}) *split = rows.rows(eq(parts, part++));
  data.preprocessing.split = shares;
  return data;
}

Dataset fold_split(Dataset data, int64_t folds, int64_t fold, uint64_t seed) {
  if (folds < 3 || fold < 0 || fold >= folds)
    fail("there must be 3 folds or more, and no fold {} is among {}", fold, folds);
  SplitRows parts;
  int64_t dealt = 0;
  for (const auto& [stratum, rows] : strata_of(data, seed)) {
    for (const int64_t row : rows) {
      const int64_t own = dealt++ % folds;
      parts[own == fold ? 2 : own == (fold + 1) % folds ? 1 : 0].push_back(row);
    }
  }
  if (dealt < folds) fail("{} has {} labels, too few for {} folds", data.name, dealt, folds);
  set_split(data, std::move(parts));
  return data;
}

Tensor normalize_rows(const Tensor& x) {
  if (x.dim() != 2)
    fail("normalize_rows: expected a matrix, but got shape {}", to_string(x.shape()));
  const Tensor totals = abs(x).sum(1).unsqueeze(1);
  return x / where(eq(totals, 0), 1, totals);
}

}  // namespace edgefuse
