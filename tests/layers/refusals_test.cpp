// Layers name what is wrong with their settings and inputs.

#include <cmath>

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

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

TEST(Layers, NameWhatIsWrong) {
  const Graph graph(tensor({0, 1, 2, 1, 2, 0}).reshape({2, 3}), 3);
  const Tensor x = ones({3, 2});
  EXPECT_TRUE(fails_with([&] { RGCNConv(2, 2, 2)(x, graph, tensor({0, 2, 1})); },
                         {"type of edge 1 is 2", "[0, 2)"}));
  EXPECT_TRUE(fails_with([&] { RGCNConv(2, 2, 2)(x, graph); }, {"RGCNConv: the edges need types"}));
  EXPECT_TRUE(fails_with([&] { GINEConv(mlp({2, 2}))(x, graph, ones({3, 1})); },
                         {"2 features and the edges 1"}));
  EXPECT_TRUE(
      fails_with([&] { GraphConv(2, 2)(x, graph, ones({1})); }, {"edge values of [3]", "[1]"}));
  EXPECT_TRUE(fails_with([&] { GINConv(mlp({2, 2}))(x, graph, ones({3})); }, {"reads none"}));
  EXPECT_TRUE(
      fails_with([&] { NNConv(2, 2, mlp({2, 3}))(x, graph, x); }, {"gives 3 values", "[2, 2]"}));
  EXPECT_TRUE(fails_with([&] { APPNP(1, 0.1)(x, Graph(graph.edge_index(), 3, 4)); },
                         {"APPNP", "bipartite"}));
  EXPECT_TRUE(fails_with([&] { BatchNorm(2)(ones({1, 2})); }, {"2 rows or more"}));
  EXPECT_TRUE(fails_with([&] { Embedding(3, 2)(tensor({3})); }, {"Embedding", "[0, 3)"}));
  EXPECT_TRUE(
      fails_with([&] { global_add_pool(x, {tensor({0, 1}), 2}); }, {"the batch has 2 nodes"}));
  EXPECT_TRUE(fails_with([&] { LSTM(2, 2)(x); }, {"LSTM: expected [steps, batch, 2]"}));
  EXPECT_TRUE(fails_with([&] { MultiheadAttention(4, 3); }, {"3 heads cannot share 4"}));
}

}  // namespace
}  // namespace edgefuse::testing
