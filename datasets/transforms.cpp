#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/random_stream.h>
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

// Each node's class; or 0 for any label of another task; or -1 for none.
std::vector<int64_t> strata_of(const Dataset& data) {
  if (data.y.dim() == 1) return data.y.to_vector<int64_t>();
  return where(detail::is_labelled(data.y), 0, -1).to_vector<int64_t>();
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
  data.graph = to_undirected(data.graph);
  data.preprocessing.undirected = true;
  if (data.graph.num_edges() == given || (!data.edge_weight.defined() && !data.edge_attr.defined()))
    return data;
  const Tensor origins = origins_of_reverses(data.graph, given);
  for (Tensor* values : {&data.edge_weight, &data.edge_attr}) {
    if (values->defined()) *values = values->rows(origins);
  }
  return data;
}

Dataset random_split(Dataset data, const std::array<double, 3>& shares, uint64_t seed) {
  const auto [train, val, test] = shares;
  if (!(train > 0 && val >= 0 && test >= 0 && train + val + test <= 1 + 1e-9)) {
    fail(
        "the shares of a split must add up to at most 1, with some for training, but are {}, {} "
        "and {}",
        train, val, test);
  }
  if (!data.y.defined()) fail("cannot split {}: it has no labels", data.name);
  const std::vector<int64_t> strata = strata_of(data);
  std::map<int64_t, std::vector<int64_t>> members;
  for (const int32_t node : detail::RandomStream(seed).permutation(std::ssize(strata))) {
    if (strata[node] >= 0) members[strata[node]].push_back(node);
  }
  std::array<std::vector<int64_t>, 3> parts;
  for (const auto& [stratum, nodes] : members) {
    double share = 0;
    for (size_t part = 0, next = 0; part < parts.size(); ++part) {
      share += shares[part];
      const auto end = std::clamp<size_t>(std::llround(share * static_cast<double>(nodes.size())),
                                          1, nodes.size());
      while (next < end) parts[part].push_back(nodes[next++]);
    }
  }
  for (std::vector<int64_t>& part : parts) std::ranges::sort(part);
  data.train = tensor(parts[0]).to(data.device());
  data.val = tensor(parts[1]).to(data.device());
  data.test = tensor(parts[2]).to(data.device());
  data.preprocessing.split = shares;
  data.preprocessing.split_seed = seed;
  return data;
}

Tensor mask_to_index(const Tensor& mask) {
  if (mask.dtype() != DType::Bool || mask.dim() != 1) {
    fail("mask_to_index: expected a bool vector, but got {} of shape {}", to_string(mask.dtype()),
         to_string(mask.shape()));
  }
  const std::vector<bool> flags = mask.to_vector<bool>();
  std::vector<int64_t> positions;
  for (int64_t position = 0; position < std::ssize(flags); ++position) {
    if (flags[position]) positions.push_back(position);
  }
  return tensor(positions).to(mask.device());
}

Tensor normalize_rows(const Tensor& x) {
  if (x.dim() != 2)
    fail("normalize_rows: expected a matrix, but got shape {}", to_string(x.shape()));
  const Tensor totals = abs(x).sum(1).unsqueeze(1);
  return x / where(eq(totals, 0), 1, totals);
}

}  // namespace edgefuse
