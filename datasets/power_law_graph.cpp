#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/random_stream.h>
#include <edgefuse/datasets/generate.h>

namespace edgefuse {
namespace {

using detail::RandomStream;

void check_power_law_options(const PowerLawOptions& options) {
  constexpr int64_t kLargestIndex = std::numeric_limits<int32_t>::max();
  const auto& [nodes, pairs, features, classes, skew, train_share, val_share, seed] = options;
  if (nodes < 1 || nodes > kLargestIndex) {
    fail("power_law_graph: nodes is {}, but must be from 1 to {}", nodes, kLargestIndex);
  }
  if (pairs < 0 || pairs > kLargestIndex / 2) {
    fail("power_law_graph: pairs is {}, but must be from 0 to {}", pairs, kLargestIndex / 2);
  }
  if (features < 1 || classes < 1 || !(skew > 0)) {
    fail("power_law_graph: features ({}), classes ({}) and skew ({}) must be positive", features,
         classes, skew);
  }
  if (!(train_share >= 0 && val_share >= 0 && train_share + val_share <= 1)) {
    fail("power_law_graph: train_share ({}) and val_share ({}) must be parts of 1", train_share,
         val_share);
  }
}

/// All the pairs, then all their reverses.
Graph draw_edges(const PowerLawOptions& options, RandomStream& random) {
  const std::vector<int32_t> node_of_rank = random.permutation(options.nodes);
  const auto endpoint = [&] {
    return node_of_rank[RandomStream::scale(std::pow(random.uniform(), options.skew),
                                            options.nodes)];
  };
  detail::EdgeList edges;
  edges.sources.reserve(2 * options.pairs);
  edges.targets.reserve(2 * options.pairs);
  for (int64_t pair = 0; pair < options.pairs; ++pair) {
    const int32_t source = endpoint();
    const int32_t target = endpoint();
    if (source != target) edges.add(source, target);
  }
  const size_t kept = edges.sources.size();
  for (size_t pair = 0; pair < kept; ++pair) edges.add(edges.targets[pair], edges.sources[pair]);
  return std::move(edges).into_graph(options.nodes);
}

Tensor draw_features(const PowerLawOptions& options, RandomStream& random) {
  const Tensor x = empty({options.nodes, options.features});
  auto* values = x.data_to_fill<float>();
  const int64_t count = x.numel();
  for (int64_t i = 0; i < count; i += 2) {
    const auto [first, second] = random.normal_pair();
    values[i] = first;
    if (i + 1 < count) values[i + 1] = second;
  }
  return x;
}

}  // namespace

Dataset power_law_graph(const PowerLawOptions& options) {
  check_power_law_options(options);
  RandomStream random(options.seed);
  const Graph graph = draw_edges(options, random);

  std::vector<int64_t> labels;
  std::vector<int64_t> train;
  std::vector<int64_t> val;
  std::vector<int64_t> test;
  for (int64_t node = 0; node < options.nodes; ++node) {
    labels.push_back(random.below(options.classes));
    const double draw = random.uniform();
    if (draw < options.train_share) {
      train.push_back(node);
    } else if (draw < options.train_share + options.val_share) {
      val.push_back(node);
    } else {
      test.push_back(node);
    }
  }
  return {.name = "power_law",
          .x = draw_features(options, random),
          .graph = graph,
          .y = tensor(labels),
          .train = tensor(train),
          .val = tensor(val),
          .test = tensor(test)};
}

}  // namespace edgefuse
