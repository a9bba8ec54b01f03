#include <algorithm>
#include <cmath>

#include <edgefuse/datasets/generate.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/sampling/neighbor_loader.h>
#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Integers = std::vector<int64_t>;

Dataset small_graph() {
  return power_law_graph({.nodes = 400, .pairs = 600, .features = 5, .classes = 3});
}

/// Edges from 1, 2, ... to node 0.
Graph star(int64_t edges) {
  return {cat({arange(edges).unsqueeze(0) + 1, zeros({1, edges}, {DType::Int64})}), edges + 1};
}

/// How often each edge of a star is drawn in a batch.
std::vector<double> frequencies(int64_t edges, const NeighborOptions& options) {
  constexpr int kBatches = 4000;
  const NeighborSampler sampler(star(edges), options);
  std::vector<double> shares(edges);
  for (int batch = 0; batch < kBatches; ++batch) {
    Integers drawn = sampler.sample(tensor<int64_t>({0}), batch).edges.to_vector<int64_t>();
    for (const int64_t edge : drawn) shares[edge] += 1.0 / kBatches;
    std::ranges::sort(drawn);
    EXPECT_TRUE(options.replace || std::ranges::adjacent_find(drawn) == drawn.end());
  }
  return shares;
}

// About four standard errors.
constexpr double kNoise = 0.04;

TEST(NeighborSampler, DrawsEveryNeighbourAlike) {
  for (const double share : frequencies(10, {{3}})) EXPECT_NEAR(share, 0.3, kNoise);
  for (const double share : frequencies(10, {{3}, true})) EXPECT_NEAR(share, 0.3, kNoise);
  for (const double share : frequencies(100, {{70}})) EXPECT_NEAR(share, 0.7, kNoise);
  for (const double share : frequencies(2, {{3}})) EXPECT_NEAR(share, 1, 1e-9);
}

TEST(NeighborSampler, DrawsByWeightAndNeverAnEdgeOfZero) {
  const Tensor weights = tensor<float>({0, 1, 0, 3, 0});
  for (const bool replace : {false, true}) {
    const std::vector<double> shares = frequencies(5, {{1}, replace, weights});
    EXPECT_EQ(shares[0] + shares[2] + shares[4], 0);
    EXPECT_NEAR(shares[3], 0.75, kNoise);
    EXPECT_EQ(NeighborSampler(star(2), {{3}, replace, zeros({2})}).sample(arange(1)).edges.numel(),
              0);
  }
  for (const int64_t fanout : {4, -1})
    EXPECT_EQ(NeighborSampler(star(5), {{fanout}, false, weights}).sample(arange(1)).edges.numel(),
              2);
}

TEST(NeighborSampler, GivesARowForEachSeedAndNoEdgesWhereThereAreNone) {
  const NeighborBatch batch =
      NeighborSampler(star(3), {{4, 4}, true}).sample(tensor<int64_t>({2, 1, 2}));
  EXPECT_EQ(batch.nodes.rows(batch.seeds).to_vector<int64_t>(), (Integers{2, 1, 2}));
  EXPECT_EQ(batch.nodes_by_hop, (Integers{2, 0, 0}));
  EXPECT_EQ(batch.graph.num_edges(), 0);
}

TEST(NeighborSampler, RefusesBadInputAndGoesOn) {
  const NeighborSampler sampler(star(3), {{2}});
  EXPECT_TRUE(
      fails_with([&] { sampler.sample(tensor<int64_t>({0, 4})); }, {"seed 1 is 4", "[0, 4)"}));
  EXPECT_EQ(sampler.sample(arange(1)).edges_by_hop, Integers{2});
  EXPECT_TRUE(fails_with([] { NeighborSampler(star(2), {{-2}}); }, {"fan-out", "-2"}));
  EXPECT_TRUE(fails_with([] { NeighborSampler(star(2), {{1}, false, tensor<float>({1, -1})}); },
                         {"edge 1 is -1"}));
}

TEST(NeighborLoader, GivesTheSameTrueSubgraphsWithAnyThreads) {
  const Dataset data = small_graph();
  const NeighborSampler sampler(data.graph, {{3, 2}});
  const auto epoch_of = [&](int64_t epoch, int threads) {
    std::vector<Tensor> seeds, edges;
    NeighborLoader(sampler, arange(400), {.batch_size = 30, .threads = threads})
        .for_each(epoch, [&](const NeighborBatch& batch) {
          const Tensor ends = data.graph.edge_index().transpose().rows(batch.edges).transpose();
          EXPECT_EQ(batch.nodes.rows(batch.graph.edge_index().flatten()).to_vector<int64_t>(),
                    ends.to_vector<int64_t>());
          EXPECT_LE(batch.edges_by_hop[1], 2 * batch.nodes_by_hop[1]);
          seeds.push_back(batch.nodes.rows(batch.seeds));
          edges.push_back(batch.edges);
        });
    EXPECT_TRUE(identical(scatter(ones({400}), cat(seeds), 400), ones({400})));
    return cat(edges);
  };
  EXPECT_TRUE(identical(epoch_of(0, 1), epoch_of(0, 0)));
  EXPECT_TRUE(identical(epoch_of(0, 5), epoch_of(0, 0)));
  EXPECT_FALSE(identical(epoch_of(1, 0), epoch_of(0, 0)));

  const NeighborLoader loader(sampler, arange(401), {.batch_size = 10, .threads = 2});
  EXPECT_TRUE(fails_with([&] { loader.for_each(0, [](const NeighborBatch&) {}); }, {"is 400"}));
  EXPECT_TRUE(
      fails_with([&] { loader.for_each(0, [](const NeighborBatch&) { throw Error("enough"); }); },
                 {"enough"}));
}

EDGEFUSE_DEVICE_SUITE(FullFanout);

TEST_P(FullFanout, GivesTheWholeGraphsOutputsAndGradients) {
  Dataset data = small_graph().to(device());
  data.edge_attr = randn({data.graph.num_edges(), 2}, like(data.x));
  const Tensor seeds = tensor<int64_t>({7, 300, 7, 12});
  const NeighborBatch batch = NeighborSampler(data.graph, {{-1, -1}}).sample(seeds);
  ASSERT_LT(batch.nodes.numel(), 300);
  for (const Architecture architecture : {Architecture::SAGE, Architecture::GAT}) {
    ConvStack model(architecture, 5, 3,
                    {.dropout = 0, .edge_dim = detail::has_attention(architecture) ? 2 : 0});
    model.to(device());
    const auto results_on = [&](const Dataset& part, const Tensor& rows) {
      const Tensor edge_attr = model.options().edge_dim > 0 ? part.edge_attr : Tensor();
      const Tensor outputs = model(part.x, part.graph, {}, edge_attr).rows(rows.to(device()));
      std::vector<Tensor> results =
          grad(cross_entropy(outputs, part.y.rows(rows.to(device()))), model.parameters());
      results.insert(results.begin(), outputs.detach());
      return results;
    };
    EXPECT_TRUE(agree_in_output_and_gradients(results_on(select(data, batch), batch.seeds),
                                              results_on(data, seeds)));
  }
}

}  // namespace
}  // namespace edgefuse::testing
