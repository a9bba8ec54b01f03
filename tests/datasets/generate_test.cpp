#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/transforms.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

double share(const Tensor& flags) { return flags.to(DType::Float32).mean().item(); }

double largest_degree(const Graph& graph) {
  return graph.sum(ones({graph.num_edges()})).max(0).item();
}

/// Of giving each test node the class whose training nodes' features are most like its own.
double nearest_class_accuracy(const Dataset& data, const Tensor& x) {
  const Tensor centres =
      scatter(x.rows(data.train), data.y.rows(data.train), data.num_classes(), Aggregation::Mean);
  const Tensor scores = linear(x.rows(data.test), centres) - (centres * centres).sum(1) / 2;
  return share(eq(scores.argmax(1), data.y.rows(data.test)));
}

TEST(CitationGraph, HasCorasShapeByDefault) {
  const Dataset data = load_dataset("Generated");
  EXPECT_EQ(summarize(data), (DatasetSummary{2708, 10556, 1433, 7, 140, 500, 1000}));
  EXPECT_TRUE(to_undirected(data.graph).is(data.graph));
  EXPECT_TRUE(agree(data.x.sum(1), ones({2708})));
  EXPECT_EQ(std::ranges::count(data.y.rows(data.train).to_vector<int64_t>(), 6), 20);
  EXPECT_EQ(load_dataset("generated", {.normalize_features = false}).x.sum().item(), 49216);
}

TEST(CitationGraph, TakesPubmedsShape) {
  const Dataset data = citation_graph({.nodes = 19717,
                                       .edges = 88648,
                                       .features = 500,
                                       .nonzeros_per_row = 50,
                                       .classes = 3,
                                       .train = 60});
  EXPECT_EQ(summarize(data), (DatasetSummary{19717, 88648, 500, 3, 60, 500, 1000}));
  EXPECT_NEAR(share(data.x > 0), 0.1, 1e-6);
}

TEST(CitationGraph, HasHubsAndEdgesThatHelpToClassify) {
  const Dataset data = citation_graph();
  const Graph& graph = data.graph;
  EXPECT_GT(largest_degree(graph), 50);
  EXPECT_NEAR(share(eq(graph.src(data.y), graph.dst(data.y))), 0.7, 0.06);

  const auto smooth = [&](const Tensor& x) { return normalize_rows(x + graph.aggregate(x)); };
  const double alone = nearest_class_accuracy(data, data.x);
  EXPECT_GT(alone, 0.3);
  EXPECT_GT(nearest_class_accuracy(data, smooth(smooth(data.x))), alone + 0.15);
}

TEST(CitationGraph, DependsOnTheSeedAloneOnAnyMachine) {
  CitationOptions options{.nodes = 5,
                          .edges = 10,
                          .features = 4,
                          .nonzeros_per_row = 2,
                          .classes = 2,
                          .train = 2,
                          .val = 1,
                          .test = 1};
  const Dataset data = citation_graph(options);
  EXPECT_EQ(data.graph.sources().index().to_vector<int>(),
            (std::vector{0, 2, 1, 3, 4, 2, 2, 3, 3, 0}));
  EXPECT_TRUE(same_data(citation_graph(options), data));
  options.seed = 1;
  EXPECT_FALSE(same_data(citation_graph(options), data));
}

TEST(CitationGraph, RefusesWhatCannotBeDrawn) {
  EXPECT_TRUE(fails_with([] { citation_graph({.edges = 11}); }, {"edges is 11", "even"}));
  EXPECT_TRUE(fails_with([] { citation_graph({.nodes = 100}); }, {"edges is 10556", "4950"}));
  EXPECT_TRUE(fails_with([] { citation_graph({.features = 20}); }, {"nonzeros_per_row"}));
  EXPECT_TRUE(fails_with([] { citation_graph({.classes = 0}); }, {"classes is 0"}));
  EXPECT_TRUE(fails_with([] { citation_graph({.test = 2500}); }, {"do not fit in 2708"}));
}

TEST(PowerLawGraph, FollowsItsRecipe) {
  const PowerLawOptions options{.nodes = 5001, .pairs = 40'000, .features = 9, .classes = 5};
  const Dataset data = power_law_graph(options);
  const DatasetSummary summary = summarize(data);
  EXPECT_NEAR(summary.edges, 80'000, 400);
  EXPECT_EQ(summary.self_loops, 0);
  EXPECT_TRUE(to_undirected(data.graph).is(data.graph));
  // The first rank takes nodes^(-1 / skew), or 2.5%, of the endpoints.
  EXPECT_NEAR(largest_degree(data.graph), 2000, 150);

  EXPECT_EQ(summary.classes, 5);
  EXPECT_NEAR(summary.train, 2700, 120);
  EXPECT_NEAR(summary.val, 900, 90);
  EXPECT_EQ(summary.train + summary.val + summary.test, 5001);
  EXPECT_NEAR(data.x.mean().item(), 0, 0.02);
  EXPECT_NEAR((data.x * data.x).mean().item(), 1, 0.03);
  EXPECT_TRUE(same_data(power_law_graph(options), data));
}

TEST(PowerLawGraph, RefusesWhatCannotBeDrawn) {
  EXPECT_TRUE(fails_with([] { power_law_graph({.nodes = 0}); }, {"nodes is 0"}));
  EXPECT_TRUE(fails_with([] { power_law_graph({.pairs = -1}); }, {"pairs is -1"}));
  EXPECT_TRUE(fails_with([] { power_law_graph({.skew = 0}); }, {"skew (0)"}));
  EXPECT_TRUE(fails_with([] { power_law_graph({.train_share = 0.9}); }, {"train_share (0.9)"}));
}

}  // namespace
}  // namespace edgefuse::testing
