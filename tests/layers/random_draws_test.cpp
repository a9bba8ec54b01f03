// What PyG's fixtures cannot show: initial weights, and every kind of dropout.

#include <cmath>
#include <map>

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

/// Expects each named parameter to fill [-bound, bound].
void expect_bounds(const Module& layer, const std::map<std::string, double>& bounds) {
  ASSERT_EQ(layer.named_parameters().size(), bounds.size());
  for (const auto& [name, parameter] : layer.named_parameters()) {
    const double largest = abs(parameter).flatten().max(0).item();
    EXPECT_LE(largest, bounds.at(name)) << name;
    EXPECT_GE(largest, 0.95 * bounds.at(name)) << name;
  }
}

TEST(Layers, BeginWithPyGsDistributions) {
  manual_seed(0);
  const double glorot = std::sqrt(6.0 / (100 + 200));
  const double attention = std::sqrt(6.0 / (10 + 20));
  expect_bounds(Linear(100, 200), {{"weight", 0.1}, {"bias", 0.1}});
  expect_bounds(GCNConv(100, 200), {{"lin.weight", glorot}, {"bias", 0}});
  expect_bounds(
      GATConv(100, 20, {.heads = 10}),
      {{"lin.weight", glorot}, {"att_src", attention}, {"att_dst", attention}, {"bias", 0}});
  expect_bounds(SAGEConv(100, 200),
                {{"lin_l.weight", 0.1}, {"lin_l.bias", 0.1}, {"lin_r.weight", 0.1}});
}

EDGEFUSE_DEVICE_SUITE(RandomDraws);

TEST_P(RandomDraws, DropoutActsOnlyInTraining) {
  const Tensor x = ones({10'000}, {.device = device()});
  Dropout layer(0.75);
  const Tensor dropped = layer(x);
  EXPECT_NEAR(eq(dropped, 0).to(DType::Float32).mean().item(), 0.75, 0.02);
  EXPECT_EQ(dropped.max(0).item(), 4);
  layer.eval();
  EXPECT_TRUE(identical(layer(x), x));
}

TEST_P(RandomDraws, AttentionDropoutActsOnlyInTraining) {
  // With loops alone each weight is 1, so a row is either dropped or doubled.
  const Graph graph = add_self_loops(Graph(edge_index_of({}, {}), 1000).to(device()));
  const Tensor x = ones({1000, 1}, {.device = device()});
  GATConv gat(1, 1, {.dropout = 0.5});
  GATv2Conv gatv2(1, 1, {.dropout = 0.5});
  TransformerConv transformer(1, 1, {.dropout = 0.5, .root_weight = false});
  for (Module* conv : std::vector<Module*>{&gat, &gatv2, &transformer}) {
    conv->to(device());
    const Tensor dropped = (*conv)(x, graph);
    conv->eval();
    const Tensor kept = ne(dropped, 0);
    EXPECT_NEAR(kept.to(DType::Float32).mean().item(), 0.5, 0.06);
    EXPECT_TRUE(agree(dropped, where(kept, 2 * (*conv)(x, graph), 0)));
  }
}

TEST_P(RandomDraws, DropConnectDropsTheSameWeightsAtEveryStep) {
  LSTM lstm(3, 40, {.weight_dropout = 0.25});
  GRU gru(3, 40, {.weight_dropout = 0.25});
  const Tensor x = randn({5, 2, 3}, {.device = device()});
  for (Recurrent* layer : std::initializer_list<Recurrent*>{&lstm, &gru}) {
    layer->to(device());
    const auto shares_unused = [&] {
      const std::vector<Tensor> gradients = grad((*layer)(x).sum(), layer->parameters());
      return std::pair{eq(gradients[0], 0).to(DType::Float32).mean().item(),
                       eq(gradients[1], 0).to(DType::Float32).mean().item()};
    };
    const auto [of_input, of_hidden] = shares_unused();
    EXPECT_EQ(of_input, 0);
    EXPECT_NEAR(of_hidden, 0.25, 0.03);
    layer->eval();
    EXPECT_EQ(shares_unused().second, 0);
  }
}

TEST_P(RandomDraws, EdgeDropoutKeepsValuesWithTheirEdges) {
  const Tensor ends = cat({arange(2000).unsqueeze(0), 2000 + arange(2000).unsqueeze(0)});
  const Graph graph = Graph(cat({ends, ends.rows(tensor({1, 0}))}, 1), 4000).to(device());
  const Edges all{graph, graph.sources().index()};
  manual_seed(1);
  const Edges kept = dropout_edge(all, 0.3);
  EXPECT_NEAR(static_cast<double>(kept.graph.num_edges()) / 4000, 0.7, 0.03);
  EXPECT_TRUE(identical(kept.values, kept.graph.sources().index()));
  manual_seed(1);
  EXPECT_EQ(compile([&] { return kept_edges(graph, 0.3).sum(); })().item<int64_t>(),
            kept.graph.num_edges());

  const Graph both_ways = dropout_edge(all, 0.3, {.force_undirected = true}).graph;
  const Tensor one = ones({both_ways.num_edges()}, {.device = device()});
  EXPECT_NEAR(static_cast<double>(both_ways.num_edges()) / 4000, 0.7, 0.04);
  EXPECT_TRUE(identical(both_ways.sum(one), segment_sum(one, both_ways.sources())));
  EXPECT_TRUE(dropout_edge(all, 0.3, {.training = false}).graph.is(graph));
}

}  // namespace
}  // namespace edgefuse::testing
