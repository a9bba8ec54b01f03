#include <algorithm>
#include <cmath>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/neighbor_sampler.h>
#include <edgefuse/sampling/numbering.h>

namespace edgefuse {
namespace {

using detail::RandomStream;
using Places = std::vector<int32_t>;

constexpr size_t kAhead = 16;  // How far a loop prefetches.
constexpr int64_t kMostSearched = 64;

/// A node's in-edges, and how many to draw. Each way to draw appends their places.
struct Choice {
  int32_t first = 0, degree = 0;
  int64_t wanted = 0;
  RandomStream random;

  int32_t below(int64_t count) { return static_cast<int32_t>(random.below(count)); }

  void with_replacement(Places& places) {
    for (int64_t i = 0; i < wanted && degree > 0; ++i) places.push_back(first + below(degree));
  }

  void without_replacement(Places& places) {
    const auto start = std::ssize(places);
    // Floyd's method touches only what it draws, but must search that.
    if (wanted < degree && wanted <= kMostSearched) {
      for (auto last = static_cast<int32_t>(degree - wanted); last < degree; ++last) {
        const int32_t place = first + below(last + 1);
        places.push_back(std::find(places.begin() + start, places.end(), place) == places.end()
                             ? place
                             : first + last);
      }
      return;
    }
    places.resize(start + degree);
    std::iota(places.begin() + start, places.end(), first);
    if (wanted >= degree) return;
    for (int64_t i = 0; i < wanted; ++i)
      std::swap(places[start + i], places[start + i + below(degree - i)]);
    places.resize(start + wanted);
  }

  void by_weight_with_replacement(const std::vector<float>& weights, Places& places) {
    thread_local std::vector<double> totals;
    totals.resize(degree);
    std::inclusive_scan(weights.begin() + first, weights.begin() + first + degree, totals.begin(),
                        std::plus(), 0.0);
    for (int64_t i = 0; i < wanted && degree > 0 && totals.back() > 0; ++i) {
      // The point is above 0, so the first total to reach it has a weight of its own.
      const double point = (1 - random.uniform()) * totals.back();
      places.push_back(
          first + static_cast<int32_t>(std::ranges::lower_bound(totals, point) - totals.begin()));
    }
  }

  // Efraimidis and Spirakis: the first to finish a race of exponential times.
  void by_weight(const std::vector<float>& weights, Places& places) {
    thread_local std::vector<std::pair<double, int32_t>> times;
    times.clear();
    for (int32_t place = first; place < first + degree; ++place) {
      if (weights[place] > 0)
        times.emplace_back(-std::log(1 - random.uniform()) / weights[place], place);
    }
    const auto end = times.begin() + std::min(wanted, std::ssize(times));
    std::ranges::partial_sort(times, end);
    for (auto time = times.begin(); time != end; ++time) places.push_back(time->second);
  }
};

std::vector<float> weights_by_place(const Tensor& weights, const detail::InEdges& whole) {
  if (weights.shape() != Shape{std::ssize(whole.numbers)}) {
    fail("NeighborSampler: expected a weight for each of {} edges, got {}", whole.numbers.size(),
         to_string(weights.shape()));
  }
  const std::vector<float> given = weights.to_vector<float>();
  std::vector<float> placed;
  placed.reserve(given.size());
  for (const int32_t edge : whole.numbers) {
    if (!(given[edge] >= 0) || std::isinf(given[edge]))
      fail("NeighborSampler: the weight of edge {} is {}, but must be finite and at least 0", edge,
           given[edge]);
    placed.push_back(given[edge]);
  }
  return placed;
}

}  // namespace

struct NeighborSampler::State {
  void draw(int32_t node, int64_t fanout, uint64_t batch, Places& places) const {
    Choice choice{whole.starts[node], whole.degree(node), fanout < 0 ? whole.degree(node) : fanout,
                  detail::stream_for(options.seed, batch, node)};
    const bool replaces = options.replace && fanout >= 0;
    if (weights.empty()) {
      replaces ? choice.with_replacement(places) : choice.without_replacement(places);
    } else {
      replaces ? choice.by_weight_with_replacement(weights, places)
               : choice.by_weight(weights, places);
    }
  }

  detail::InEdges whole;
  NeighborOptions options;
  std::vector<float> weights;
};

NeighborSampler::NeighborSampler(const Graph& graph, const NeighborOptions& options) {
  for (const int64_t fanout : options.fanout) {
    if (fanout < -1 || fanout >= INT32_MAX)
      fail("NeighborSampler: a fan-out is a count, or -1 for all, and not {}", fanout);
  }
  State state{detail::InEdges(graph), options};
  if (options.weights.defined()) state.weights = weights_by_place(options.weights, state.whole);
  state_ = std::make_shared<State>(std::move(state));
}

// Each hop takes three passes, so that each pass's cache misses overlap.
NeighborBatch NeighborSampler::sample(const Tensor& seeds, uint64_t batch) const {
  const detail::InEdges& whole = state_->whole;
  detail::Numbering numbering(whole.nodes());
  const std::vector<int32_t>& nodes = numbering.nodes();
  std::vector<int32_t> seed_nodes = detail::checked_nodes(seeds, whole.nodes(), "seed");
  for (int32_t& seed : seed_nodes) seed = numbering.add(seed);

  NeighborBatch result;
  result.nodes_by_hop = {std::ssize(nodes)};
  detail::EdgeList edges;
  Places places;
  size_t next = 0;
  for (const int64_t fanout : state_->options.fanout) {
    const size_t first_edge = places.size();
    for (; next < nodes.size(); ++next) {
      __builtin_prefetch(&whole.starts[nodes[std::min(next + kAhead, nodes.size() - 1)]]);
      state_->draw(nodes[next], fanout, batch, places);
      edges.targets.resize(places.size(), static_cast<int32_t>(next));
    }
    edges.sources.resize(places.size());
    for (size_t edge = first_edge; edge < places.size(); ++edge) {
      const int32_t ahead = places[std::min(edge + kAhead, places.size() - 1)];
      __builtin_prefetch(&whole.sources[ahead]);
      __builtin_prefetch(&whole.numbers[ahead]);
      edges.sources[edge] = whole.sources[places[edge]];
      places[edge] = whole.numbers[places[edge]];
    }
    for (size_t edge = first_edge; edge < places.size(); ++edge) {
      numbering.prefetch(edges.sources[std::min(edge + kAhead, places.size() - 1)]);
      edges.sources[edge] = numbering.add(edges.sources[edge]);
    }
    result.nodes_by_hop.push_back(static_cast<int64_t>(nodes.size() - next));
    result.edges_by_hop.push_back(static_cast<int64_t>(places.size() - first_edge));
  }
  result.graph = std::move(edges).into_graph(std::ssize(nodes));
  result.nodes = tensor(nodes);
  result.edges = tensor(places);
  result.seeds = tensor(seed_nodes);
  return result;
}

}  // namespace edgefuse
