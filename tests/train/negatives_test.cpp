// The unlinked pairs that a link model is trained and tested on.

#include <edgefuse/edgefuse.h>
#include <edgefuse/sampling/link_negatives.h>

#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kUsers = 30, kItems = 300;

Tensor random_likes() {
  manual_seed(0);
  return cat({random_integers({1, 3000}, kUsers), random_integers({1, 3000}, kItems)});
}

Dataset with_degrees(const Graph& graph) {
  const Tensor degrees = graph.sum(ones({graph.num_edges(), 1}));
  return {.x = cat({log1p(degrees), full_like(degrees, 1)}, 1), .graph = graph};
}

TEST(Negatives, KeepTheTwoSidesSoCoinTossesCannotBePredicted) {
  const Graph likes(random_likes() + tensor<int64_t>({0, kUsers}, {2, 1}), kUsers + kItems);
  for (const Graph& graph : {likes, to_undirected(likes)}) {
    const Dataset data = link_task(with_degrees(graph));
    for (const Tensor& pairs : {data.pairs, detail::training_negatives(data).sample(1000)}) {
      EXPECT_LT(pairs.select(0, 0).max(0).item(), kUsers);
      EXPECT_GE(pairs.select(0, 1).min(0).item(), kUsers);
    }
    GCN model(2, 8, {.dropout = 0});
    Adam adam(model.parameters(), {.lr = 0.01});
    const FitResult run =
        fit(model, adam, data, {.max_epochs = 20, .compile = {.mode = Mode::Eager}});
    EXPECT_LT(run.test.value_or(Score()).roc_auc, 0.65);
  }
}

TEST(Negatives, OfABipartiteGraphAreASourceAndATarget) {
  const Graph graph(edge_index_of({0, 0, 1, 1}, {0, 1, 0, 2}), 2, 3);
  const NegativeSampler sampler(graph);
  EXPECT_EQ(sampler.num_pairs(), 2);
  const Tensor drawn = sampler.without(edge_index_of({1}, {1})).sample(3);
  EXPECT_TRUE(identical(drawn, edge_index_of({0, 0, 0}, {2, 2, 2})));

  const LinkSplit split = split_links(graph, 0.25, 0.5);
  EXPECT_TRUE(split.train.graph.bipartite());
  EXPECT_EQ(split.train.graph.num_edges(), 1)
      << "0 → 0 is no loop, nor is 1 → 0 the reverse of 0 → 1";
  EXPECT_EQ(split.test.size(1), 2);
}

TEST(Negatives, ThatAreHeldOutOfADenseGraphAreNeverTrainedOn) {
  manual_seed(0);
  for (const int64_t edges : {500, 1400}) {
    const Dataset data = link_task(with_degrees(random_graph(30, edges, Device::cpu())));
    const Tensor tested = cat(
        {detail::pairs_labelled(data, data.val, 0), detail::pairs_labelled(data, data.test, 0)}, 1);
    const auto held_out = unordered_pairs(tested);
    EXPECT_EQ(std::ssize(held_out), tested.size(1));
    const Tensor trained = cat({detail::pairs_labelled(data, data.train, 0),
                                detail::training_negatives(data).sample(2000)},
                               1);
    for (const auto& pair : unordered_pairs(trained)) EXPECT_FALSE(held_out.contains(pair));
  }
  EXPECT_TRUE(fails_with([] { link_task(with_degrees(random_graph(8, 900, Device::cpu()))); },
                         {"leaves only 0"}));
}

TEST(LinkSplits, GoByTimeOrByTheUsersColumn) {
  // The pair 0, 1 comes again at the very end, and 4, 5 has a reverse that is later than itself.
  const Tensor ends = tensor<int64_t>({0, 1, 2, 3, 4, 5, 0, 5, 1, 2, 3, 4, 5, 6, 1, 4}, {2, 8});
  Dataset data{.x = ones({30, 1}), .graph = Graph(ends, 30)};
  data.edge_time = tensor<double>({3, 1, 2, 4, 5, 6, 7, 6});
  const auto linked = [](const Dataset& task, const Tensor& rows) {
    return task.pairs.transpose().rows(rows.slice(0, 0, rows.numel() / 2)).to_vector<int64_t>();
  };
  const Dataset by_time = link_task(data, {0.66, 0.17, 0.17});
  EXPECT_EQ(by_time.edge_time.to_vector<int64_t>(), (Shape{3, 1, 2, 4}));
  EXPECT_EQ(linked(by_time, by_time.val), (Shape{4, 5}));
  EXPECT_EQ(linked(by_time, by_time.test), (Shape{5, 6}));

  data.edge_split = tensor<int64_t>({2, 2, 1, 3, 0, 0, 0, 0});
  const Dataset given = link_task(data);
  EXPECT_EQ(given.graph.edge_index().to_vector<int64_t>(), (Shape{4, 5, 0, 5, 5, 6, 1, 4}));
  EXPECT_EQ(linked(given, given.val), (Shape{2, 3}));
  EXPECT_EQ(linked(given, given.test), (Shape{1, 2}));
}

}  // namespace
}  // namespace edgefuse::testing
