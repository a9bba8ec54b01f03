// Edge weights and features are used or refused.

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

struct EdgeValues : ::testing::Test {
  Tensor x = randn({6, 3}), weights = rand({15}), features = randn({15, 1});
  Graph graph = random_graph(6, 15, Device::cpu());
};

TEST_F(EdgeValues, AStackRefusesThoseThatItDoesNotRead) {
  using enum Architecture;
  for (const Architecture kind : {GAT, GATv2, Transformer, SAGE, GIN, MLP}) {
    ConvStack model(kind, 3, 2);
    EXPECT_TRUE(fails_with([&] { model(x, graph, weights, {}); }, {"edge weights were given"}));
    EXPECT_TRUE(fails_with([&] { model.inspect(x, graph, {}, features); }, {"edge features were"}));
  }
  for (const Architecture kind : {GCN, APPNP, SGC}) {
    ConvStack model(kind, 3, 2);
    model.eval();
    EXPECT_FALSE(agree(model(x, graph, weights, {}), model(x, graph)));
    EXPECT_TRUE(fails_with([&] { model(x, graph, weights, features); }, {"edge features were"}));
  }
  for (const Architecture kind : {GAT, GINE}) {
    ConvStack model(kind, 3, 2, {.edge_dim = 1});
    model.eval();
    EXPECT_TRUE(agree(model(x, graph, weights, {}), model(x, graph, {}, weights.unsqueeze(1))));
    EXPECT_TRUE(fails_with([&] { model(x, graph, weights, features); }, {"edge weights were"}));
  }
}

TEST_F(EdgeValues, SoDoLayersAndAModuleOfTheGraphAlone) {
  struct SumOfNeighbours : Module {
    Tensor forward(const Tensor& h, const Graph& edges) override { return edges.aggregate(h); }
  };
  EXPECT_TRUE(fails_with([&] { SumOfNeighbours()(x, graph, weights, {}); }, {"SumOfNeighbours"}));
  const Tensor types = zeros({15}, {DType::Int64});
  EXPECT_TRUE(fails_with([&] { RGCNConv(3, 2, 1)(x, graph, weights, types); }, {"RGCNConv"}));
  EXPECT_TRUE(fails_with([&] { GPSConv(3, nullptr)(x, graph, weights, {}); }, {"GPSConv"}));
  EXPECT_TRUE(fails_with([&] { Predictor(*std::make_unique<GraphSAGE>(3, 2), 3, {true}); },
                         {"SAGEConv: edge weights"}));

  Sequential layers;
  auto& lin = layers.add<Linear>(3, 3);
  auto& conv = layers.add<GCNConv>(3, 3);
  layers.add<ReLU>();
  EXPECT_TRUE(agree(layers(x, graph, weights, {}), relu(conv(lin(x), graph, weights))));
  layers.add<SAGEConv>(3, 2);
  EXPECT_TRUE(fails_with([&] { layers(x, graph, weights, {}); }, {"SAGEConv"}));
}

TEST_F(EdgeValues, AGcnThatWasTrainedWithWeightsIsNotServedWithout) {
  GCN model(3, 2);
  model(x, graph, kept_edges(graph, 0.5), {}).sum().backward();
  EXPECT_FALSE(model.options().needs_edge_weights) << "edge dropout is for training alone";
  model(x, graph, weights, {}).sum().backward();
  EXPECT_TRUE(fails_with([&] { Predictor(model, 3); }, {".edge_weights = true"}));
  EXPECT_TRUE(fails_with([&] { model(x, graph); }, {"needs edge weights"}));
}

}  // namespace
}  // namespace edgefuse::testing
