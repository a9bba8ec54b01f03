// Subgraphs, links and walks.

#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/sampling/clusters.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/sampling/walks.h>

#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

using Integers = std::vector<int64_t>;

Graph forty_nodes() { return power_law_graph({.nodes = 40, .pairs = 150, .features = 1}).graph; }

TEST(Subgraphs, HoldAllTheEdgesAmongTheirNodes) {
  const Graph path(tensor<int64_t>({0, 1, 2, 3, 3, 1, 2, 3, 4, 1}, {2, 5}), 5);
  const Subgraph induced = induced_subgraph(path, tensor<int64_t>({3, 1, 3, 2}));
  EXPECT_EQ(induced.nodes.to_vector<int64_t>(), (Integers{3, 1, 2}));
  EXPECT_EQ(induced.edges.to_vector<int64_t>(), (Integers{2, 4, 1}));
  EXPECT_EQ(induced.graph.edge_index().to_vector<int64_t>(), (Integers{2, 0, 1, 0, 1, 2}));
  EXPECT_TRUE(
      identical(k_hop_subgraph(path, tensor<int64_t>({3}), 2).nodes, tensor<int32_t>({3, 2, 1})));
}

TEST(Links, StayTogetherWhicheverWayTheyPoint) {
  const Graph graph = forty_nodes();
  const auto all = unordered_pairs(graph.edge_index());
  const LinkSplit split = split_links(graph, 0.1, 0.2);
  const Tensor kept = split.train.graph.edge_index();
  EXPECT_EQ(unordered_pairs(cat({kept, split.val, split.test}, 1)), all);
  EXPECT_EQ(unordered_pairs(kept).size() + split.val.size(1) + split.test.size(1), all.size());
  EXPECT_NEAR(split.test.size(1), 0.2 * all.size(), 1);
  EXPECT_TRUE(identical(graph.edge_index().transpose().rows(split.train.edges).transpose(), kept));
}

TEST(Links, AreBatchedWithPairsThatAreNotLinked) {
  const Graph graph = forty_nodes();
  const auto linked = unordered_pairs(graph.edge_index());
  const Tensor negatives = NegativeSampler(graph).sample(500);
  for (const auto& pair : unordered_pairs(negatives))
    EXPECT_TRUE(pair.first != pair.second && !linked.contains(pair));
  EXPECT_GT(unordered_pairs(negatives).size(), 250U);
  EXPECT_TRUE(
      fails_with([] { NegativeSampler(Graph(tensor<int64_t>({0, 1}, {2, 1}), 2)).sample(1); },
                 {"every pair"}));

  const Tensor positives = graph.edge_index().slice(1, 0, 3);
  const LinkBatch batch = sample_links(NeighborSampler(graph, {{2}}), positives, negatives);
  EXPECT_EQ(batch.nodes.rows(batch.pairs.flatten()).to_vector<int64_t>(),
            cat({positives, negatives}, 1).to_vector<int64_t>());
  EXPECT_TRUE(identical(batch.labels, cat({ones({3}), zeros({500})})));
}

TEST(Walks, FollowEdgesEvenlyAndStopAtTheEnd) {
  const Graph fork(tensor<int64_t>({0, 0, 1, 1, 2, 3}, {2, 3}), 4);
  const Tensor walks = RandomWalker(fork).walk(zeros({2000}, {DType::Int64}), 3);
  const Tensor left = eq(walks, tensor<int64_t>({0, 1, 3, 3})).to(DType::Float32).min(1);
  const Tensor right = eq(walks, tensor<int64_t>({0, 2, 2, 2})).to(DType::Float32).min(1);
  EXPECT_EQ((left + right).sum().item(), 2000);
  EXPECT_NEAR(left.mean().item(), 0.5, 0.05);
}

TEST(Saint, WeighsItsBatchesToMatchTheWholeGraph) {
  const Graph graph = forty_nodes();
  const SaintSampler sampler(graph, {.roots = 6, .coverage = 500});
  const Tensor degrees = graph.sum(ones({graph.num_edges()}));
  constexpr int kBatches = 1500;
  double by_nodes = 0, by_edges = 0, unweighted = 0;
  for (int number = 0; number < kBatches; ++number) {
    const SaintBatch batch = sampler.sample(number);
    by_nodes += (batch.node_norm * degrees.rows(batch.nodes)).sum().item() / kBatches;
    by_edges += (batch.node_norm * batch.graph.sum(batch.edge_norm)).sum().item() / kBatches;
    unweighted += degrees.rows(batch.nodes).mean().item() / kBatches;
  }
  const double mean = degrees.mean().item();
  EXPECT_NEAR(by_nodes, mean, 0.05 * mean);
  EXPECT_NEAR(by_edges, mean, 0.05 * mean);
  EXPECT_GT(unweighted, 1.15 * mean);
}

TEST(Clusters, MakeBatchesThatHoldEachNodeOnceWithTheEdgesAmongThem) {
  const Graph graph = forty_nodes();
  const int64_t nodes = graph.num_nodes();
  const Tensor clusters = (arange(nodes) / 7).to(DType::Int64);
  const ClusterSampler sampler(graph, clusters, 4);
  std::vector<Tensor> held;
  for (int64_t number = 0; number < sampler.num_batches(); ++number) {
    const Subgraph batch = sampler.sample(0, number);
    EXPECT_LE(batch.nodes.numel(), 28);
    EXPECT_TRUE(identical(batch.edges, induced_subgraph(graph, batch.nodes).edges));
    held.push_back(batch.nodes);
  }
  EXPECT_TRUE(identical(scatter(ones({nodes}), cat(held), nodes), ones({nodes})));
  EXPECT_FALSE(identical(sampler.sample(1, 0).nodes, held.front()));
  EXPECT_TRUE(fails_with([&] { sampler.sample(0, 1000); }, {"no batch 1000"}));
}

TEST(Clusters, OfMetisCutFewEdges) {
  if (!EDGEFUSE_TEST_METIS) GTEST_SKIP() << "built without METIS";
  const Graph graph = citation_graph().graph;
  const Tensor parts = partition_graph(graph, 8);
  EXPECT_LT(ne(graph.src(parts), graph.dst(parts)).to(DType::Float32).mean().item(), 0.4);
  EXPECT_LT(scatter(ones({graph.num_nodes()}), parts, 8).max(0).item(), 1.05 * 2708 / 8);
  EXPECT_TRUE(identical(partition_graph(graph, 8), parts));
  EXPECT_EQ(partition_graph(Graph(empty({2, 0}, {DType::Int64}), 4), 2).numel(), 4);
  EXPECT_TRUE(fails_with([&] { partition_graph(graph, 3000); }, {"2708 nodes", "3000 parts"}));
}

TEST(LinkTask, HasPartsWithNoLabels) {
  const Dataset task =
      link_task(citation_graph({.nodes = 60, .edges = 300, .train = 7, .val = 7, .test = 7}));
  const Dataset part = select(task, induced_subgraph(task.graph, arange(9)));
  EXPECT_EQ(part.num_nodes(), 9);
  EXPECT_FALSE(part.y.defined() || part.task == Task::Link);
}

}  // namespace
}  // namespace edgefuse::testing
