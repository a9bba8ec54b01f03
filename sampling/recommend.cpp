#include <algorithm>
#include <cmath>
#include <span>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/sampling/recommend.h>
#include <edgefuse/sampling/sides.h>

namespace edgefuse {
namespace {

constexpr int64_t kScoresAtOnce = 1 << 22;

/// For each node, the places among the targets of itself and of its neighbours.
std::vector<std::vector<int32_t>> places_to_leave_out(const Graph& known,
                                                      const std::vector<int64_t>& targets) {
  std::vector<int32_t> place_of(known.num_nodes(), -1);
  for (int32_t place = 0; const int64_t node : targets) place_of[node] = place++;
  std::vector<std::vector<int32_t>> places(known.num_nodes());
  const auto note = [&](int64_t node, int64_t other) {
    if (place_of[other] >= 0) places[node].push_back(place_of[other]);
  };
  const auto [from, to] = detail::EdgeList::of(known);
  for (size_t edge = 0; edge < from.size(); ++edge) {
    note(from[edge], to[edge]);
    note(to[edge], from[edge]);
  }
  for (const int64_t node : targets) note(node, node);
  return places;
}

/// The places of the k highest scores that are not −∞, in order.
std::vector<int32_t> best_places(std::span<const float> scores, int64_t k) {
  const auto is_better = [&](int32_t a, int32_t b) {
    return std::pair(-scores[a], a) < std::pair(-scores[b], b);
  };
  std::vector<int32_t> best;  // A heap, with the worst on top.
  float bar = -INFINITY;
  for (int32_t place = 0; place < std::ssize(scores); ++place) {
    if (scores[place] <= bar) continue;
    best.push_back(place);
    std::ranges::push_heap(best, is_better);
    if (std::ssize(best) <= k) continue;
    std::ranges::pop_heap(best, is_better);
    best.pop_back();
    bar = scores[best.front()];
  }
  std::ranges::sort_heap(best, is_better);
  return best;
}

}  // namespace

detail::Candidates::Candidates(const Graph& graph) {
  const std::vector<Side> sides =
      graph.empty() ? std::vector<Side>() : two_sides(EdgeList::of(graph), graph.num_nodes());
  are_two_sides = !sides.empty();
  for (int64_t node = 0; node < graph.num_nodes(); ++node) {
    if (!are_two_sides || sides[node] == Side::Source) sources.push_back(node);
    if (!are_two_sides || sides[node] == Side::Target) targets.push_back(node);
  }
}

Recommendations detail::recommend(const Tensor& embeddings, const Graph& known, int64_t k,
                                  const Candidates& candidates) {
  if (k < 1) fail("recommend: k must be at least 1, not {}", k);
  if (embeddings.dim() != 2 || embeddings.size(0) != known.num_nodes())
    fail("recommend: the embeddings are {}, but there are {} nodes", to_string(embeddings.shape()),
         known.num_nodes());
  const NoGrad no_grad;
  const Tensor z = embeddings.to(DType::Float32);
  if (!std::isfinite((z * z).sum().item()))
    fail("recommend: the embeddings are not finite, or too large to multiply");
  const std::vector<int64_t>&sources = candidates.sources, &targets = candidates.targets;
  const int64_t count = std::ssize(sources), width = std::ssize(targets);
  k = std::min(k, width);
  Recommendations result{tensor(sources), full({count, k}, -1, {DType::Int64}),
                         full({count, k}, NAN)};
  if (k == 0) return result;
  auto* chosen = result.targets.data_to_fill<int64_t>();
  auto* chosen_scores = result.scores.data_to_fill<float>();

  const auto left_out = places_to_leave_out(known, targets);
  const Tensor of_targets = z.rows(tensor(targets).to(z.device()));
  const int64_t step = kScoresAtOnce / width + 1;
  for (int64_t first = 0; first < count; first += step) {
    const Tensor some = result.sources.slice(0, first, std::min(first + step, count));
    const Tensor block = linear(z.rows(some.to(z.device())), of_targets).to(Device::cpu());
    auto* all_scores = block.data_to_fill<float>();
    parallel_for(some.numel(), [&](int64_t row) {
      const std::span scores(all_scores + row * width, width);
      for (const int32_t place : left_out[sources[first + row]]) scores[place] = -INFINITY;
      for (int64_t cell = (first + row) * k; const int32_t place : best_places(scores, k)) {
        chosen[cell] = targets[place];
        chosen_scores[cell++] = scores[place];
      }
    });
  }
  return result;
}

Recommendations recommend(const Tensor& embeddings, const Graph& known, int64_t k) {
  return detail::recommend(embeddings, known, k, detail::Candidates(known));
}

}  // namespace edgefuse
