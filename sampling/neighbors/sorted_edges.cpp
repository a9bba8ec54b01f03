#include <cmath>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>
#include <edgefuse/sampling/neighbors/sorted_edges.h>

namespace edgefuse::detail {
namespace {

Tensor pick(const Tensor& values, const Tensor& index) {
  return apply(prim::kGather, {values, index});
}

// In pieces, to spare memory.
bool any_loops(const Tensor& sources, const Tensor& targets) {
  constexpr int64_t kPiece = 1 << 24;
  for (int64_t first = 0; first < sources.numel(); first += kPiece) {
    const int64_t end = std::min(first + kPiece, sources.numel());
    const Tensor is_loop = eq(sources.slice(0, first, end), targets.slice(0, first, end));
    if (is_loop.to(DType::Int32).max(0).item() > 0) return true;
  }
  return false;
}

Tensor edges_with_weight(const std::vector<double>& weights) {
  std::vector<int32_t> edges;
  for (int32_t edge = 0; edge < std::ssize(weights); ++edge) {
    if (!(weights[edge] >= 0) || std::isinf(weights[edge])) {
      fail("NeighborSampler: the weight of edge {} is {}, but must be finite and at least 0", edge,
           weights[edge]);
    }
    if (weights[edge] > 0) edges.push_back(edge);
  }
  return tensor(edges);
}

Tensor running_totals(const std::vector<double>& weights, const std::vector<int32_t>& starts,
                      const std::vector<int32_t>& numbers) {
  constexpr double kWhole = 0x1p60;
  std::vector<int64_t> totals(numbers.size());
  for (size_t node = 0; node + 1 < starts.size(); ++node) {
    double heaviest = 0;
    for (int32_t place = starts[node]; place < starts[node + 1]; ++place)
      heaviest = std::max(heaviest, weights[numbers[place]]);
    int64_t total = 0;
    for (int32_t place = starts[node]; place < starts[node + 1]; ++place) {
      const double share = weights[numbers[place]] / heaviest / (starts[node + 1] - starts[node]);
      totals[place] = total += std::max<int64_t>(1, std::llround(share * kWhole));
    }
  }
  return tensor(totals);
}

}  // namespace

SortedEdges::SortedEdges(const Graph& graph, const Tensor& weights)
    : sources(graph.sources().index()), targets_(graph.targets().index()) {
  refuse_while_tracing("making a sampler", "make it outside, and call it inside");
  if (graph.bipartite())
    fail("a bipartite graph cannot be sampled: its sources have no edges to follow");
  if (weights.defined() && weights.shape() != Shape{graph.num_edges()}) {
    fail("NeighborSampler: expected a weight for each of {} edges, got {}", graph.num_edges(),
         to_string(weights.shape()));
  }
  std::vector<double> given;
  if (weights.defined()) {
    given = weights.to_vector<double>();
    numbers_ = edges_with_weight(given).to(graph.device());
    sources = pick(sources, numbers_);
    targets_ = pick(targets_, numbers_);
  }
  const int64_t count = graph.num_nodes();
  has_loops = any_loops(sources, targets_);
  const Inputs csr = apply_all(prim::kCsr, {targets_}, {.segments = count});
  const Tensor& order = csr[CsrPermutation];
  starts = csr[CsrRowPointers];
  sources = pick(sources, order);
  if (count > 0)
    largest_degree =
        (starts.slice(0, 1, count + 1) - starts.slice(0, 0, count)).max(0).item<int64_t>();
  if (!weights.defined()) return;
  numbers_ = pick(numbers_, order);
  totals = running_totals(given, starts.to_vector<int32_t>(), numbers_.to_vector<int32_t>())
               .to(device());
}

Tensor SortedEdges::numbers() const {
  const std::scoped_lock lock(numbers_mutex_);
  if (!numbers_.defined())
    numbers_ = apply_all(prim::kCsr, {targets_}, {.segments = nodes()})[CsrPermutation];
  return numbers_;
}

}  // namespace edgefuse::detail
