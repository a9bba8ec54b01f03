// What PyG's fixtures cannot show: initialisation, dropout, and the refusal of bad input.

#include <cmath>
#include <map>

#include <edgefuse/core/ops.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/transformer_conv.h>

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

TEST(Layers, RefuseBadSettings) {
  EXPECT_TRUE(fails_with([] { Linear(0, 2); }, {"Linear", "in_channels", "not 0"}));
  EXPECT_TRUE(fails_with([] { Dropout(1.5); }, {"Dropout", "1.5"}));
  EXPECT_TRUE(fails_with([] { GATConv(2, 2, {.heads = 0}); }, {"GATConv", "heads"}));
  EXPECT_TRUE(fails_with([] { GATConv(2, 2, {.dropout = NAN}); }, {"GATConv", "dropout"}));
  EXPECT_TRUE(fails_with([] { GATv2Conv({2, 3}, 2, {.share_weights = true}); }, {"2 and 3"}));
  EXPECT_TRUE(
      fails_with([] { TransformerConv(2, 2, {.beta = true, .root_weight = false}); }, {"beta"}));
  EXPECT_TRUE(fails_with([] { GAT(2, 2, {.layers = 0}); }, {"layers", "not 0"}));
  EXPECT_TRUE(fails_with([] { GCN(2, 2, {.heads = 2}); }, {"gcn", "heads"}));
}

TEST(Layers, RefuseBadInputs) {
  const Graph graph(edge_index_of({0, 1}, {1, 2}), 3);
  const Graph bipartite(edge_index_of({0}, {1}), 3, 2);
  const Tensor x = ones({3, 2});
  GCNConv gcn(2, 2);
  GATConv gat(2, 2);
  GATConv edge_gat(2, 2, {.edge_dim = 4});
  TransformerConv transformer(2, 2, {.edge_dim = 4});
  SAGEConv sage(2, 2);
  const auto refuses = [](const std::function<void()>& action, const std::string& fragment) {
    EXPECT_TRUE(fails_with(action, {fragment}));
  };
  refuses([&] { gcn(ones({3, 5}), graph); }, "expected features of [nodes, 2], got [3, 5]");
  refuses([&] { gcn(ones({4, 2}), graph); }, "[4, 2]");
  refuses([&] { gcn(x, graph, ones({2, 1})); }, "each of 2 edges, got [2, 1]");
  refuses([&] { gcn(x, graph, ones({5})); }, "each of 2 edges, got [5]");
  refuses([&] { gcn(x, bipartite); }, "bipartite");
  refuses([&] { gat(Tensor(), graph); }, "undefined");
  refuses([&] { gat(x, graph, ones({2, 4})); }, "without edge_dim");
  refuses([&] { edge_gat(x, graph, ones({2, 3})); }, "[2, 4] for the edges, got [2, 3]");
  refuses([&] { edge_gat(x, graph, ones({1, 4})); }, "[2, 4] for the edges, got [1, 4]");
  refuses([&] { transformer(x, graph); }, "needs edge features");
  refuses([&] { transformer(x, graph, ones({1, 4})); }, "[2, 4] for the edges, got [1, 4]");
  refuses([&] { transformer({x, Tensor()}, graph); }, "target nodes need features");
  refuses([&] { sage({x, ones({1, 2})}, bipartite); }, "2 targets");
  refuses([&] { cross_entropy(x, ones({3})); }, "integers, not float32");
  refuses([&] { cross_entropy(x, arange(1)); }, "[3, 2] and [1]");
}

EDGEFUSE_DEVICE_SUITE(Modules);

TEST_P(Modules, ActivationsUseTheirSettings) {
  const Tensor x = tensor({-1.0, 2.0}).to(device());
  EXPECT_TRUE(agree(ReLU()(x), tensor({0.0, 2.0})));
  EXPECT_TRUE(agree(LeakyReLU(0.3)(x), tensor({-0.3, 2.0})));
  EXPECT_TRUE(agree(ELU(2)(x), tensor({2 * std::expm1(-1), 2.0})));
}

TEST_P(Modules, DropoutActsOnlyInTraining) {
  const Tensor x = ones({10'000}, {.device = device()});
  Dropout layer(0.75);
  const Tensor dropped = layer(x);
  EXPECT_NEAR(eq(dropped, 0).to(DType::Float32).mean().item(), 0.75, 0.02);
  EXPECT_EQ(dropped.max(0).item(), 4);
  layer.eval();
  EXPECT_TRUE(identical(layer(x), x));
}

TEST_P(Modules, AttentionDropoutActsOnlyInTraining) {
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

TEST_P(Modules, EagerGatAndGcnHoldNoTensorOfMessages) {
  constexpr int64_t kNodes = 100, kEdges = 20'000, kWidth = 256;
  const Graph graph = random_graph(kNodes, kEdges, device());
  const Tensor x = randn({kNodes, 4}).to(device());
  GATConv gat(4, kWidth / 2, {.heads = 2});
  GCNConv gcn(4, kWidth);
  for (Module* conv : std::vector<Module*>{&gat, &gcn}) {
    conv->to(device());
    (*conv)(x, graph).sum().backward();  // Sets up the libraries' workspaces.
    const int64_t before = device_stats(device()).live_bytes;
    reset_peak_bytes(device());
    (*conv)(x, graph).sum().backward();
    EXPECT_LT(device_stats(device()).peak_bytes - before, kEdges * kWidth * 4 / 2);
  }
}

}  // namespace
}  // namespace edgefuse::testing
