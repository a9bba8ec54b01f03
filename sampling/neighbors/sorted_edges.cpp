#include <cmath>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/sorting.h>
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

void check_one_each(const Tensor& values, const char* what, int64_t count, const char* things) {
  if (!values.defined() || values.shape() == Shape{count}) return;
  fail("NeighborSampler: expected a {} for each of {} {}, got {}", what, count, things,
       to_string(values.shape()));
}

Tensor times_of(const Graph& graph, const Tensor& edge_times, const Tensor& source_times) {
  const auto known = [&](const Tensor& given) {
    const Tensor times = given.detach().to(graph.device()).to(DType::Float64);
    return where(eq(times, times), times, -HUGE_VAL);
  };
  if (!source_times.defined()) return edge_times.defined() ? known(edge_times) : Tensor();
  const Tensor of_sources = graph.src(known(source_times));
  return edge_times.defined() ? maximum(known(edge_times), of_sources) : of_sources;
}

}  // namespace

SortedEdges::SortedEdges(const Graph& graph, const Tensor& weights, const Tensor& edge_times,
                         const Tensor& source_times)
    : sources(graph.sources().index()),
      is_bipartite(graph.bipartite()),
      targets_(graph.targets().index()) {
  refuse_while_tracing("making a sampler", "make it outside, and call it inside");
  num_sources = graph.num_sources();
  check_one_each(weights, "weight", graph.num_edges(), "edges");
  check_one_each(edge_times, "time", graph.num_edges(), "edges");
  check_one_each(source_times, "time", num_sources, "nodes");
  times = times_of(graph, edge_times, source_times);
  const auto keep = [&](const Tensor& places) {
    numbers_ = numbers_.defined() ? pick(numbers_, places) : places;
    for (Tensor* values : {&sources, &targets_, &times}) {
      if (values->defined()) *values = pick(*values, places);
    }
  };
  const std::vector<double> given =
      weights.defined() ? weights.to_vector<double>() : std::vector<double>();
  if (weights.defined()) keep(edges_with_weight(given).to(graph.device()));
  if (times.defined()) keep(argsort(times).to(DType::Int32));
  const int64_t count = graph.num_targets();
  has_loops = !is_bipartite && any_loops(sources, targets_);
  const Inputs csr = apply_all(prim::kCsr, {targets_}, {.segments = count});
  const Tensor& order = csr[CsrPermutation];
  starts = csr[CsrRowPointers];
  numbers_.defined() ? keep(order) : void(sources = pick(sources, order));
  if (count > 0)
    largest_degree =
        (starts.slice(0, 1, count + 1) - starts.slice(0, 0, count)).max(0).item<int64_t>();
  if (!weights.defined()) return;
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
