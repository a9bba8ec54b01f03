// Built-in layers on graphs that differ at every call.

#include <cmath>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/layers/spectral/gcn_conv.h>
#include <edgefuse/train/optim/sgd.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

// Some have self loops, which the layers replace.
Graph graph_of_any_density(int64_t nodes, Device device) {
  const auto edges = static_cast<int64_t>(static_cast<double>(nodes) * (4 + 4 * rand({}).item()));
  return random_graph(nodes, edges, device);
}

EDGEFUSE_DEVICE_SUITE(DynamicGraphs);

TEST_P(DynamicGraphs, AThousandGraphsShareOneCompilation) {
  GAT model(16, 4, {.hidden = 8, .heads = 4});
  model.to(device());
  model.eval();
  const NoGrad no_grad;
  auto fast = compile(model, {.dynamic = Dynamic::On, .fullgraph = true});
  for (int i = 0; i < 1000; ++i) {
    // From 10 to 5,000 nodes, evenly on a log scale, both ends included.
    const double share = i < 2 ? i : rand({}).item();
    const int64_t nodes = std::lround(10 * std::pow(500, share));
    const Graph graph = graph_of_any_density(nodes, device());
    const Tensor x = rand({nodes, 16}, {.device = device()});
    ASSERT_TRUE(agree(fast(x, graph), model(x, graph))) << "graph " << i;
    const auto rows = fast.report().dynamic_rows;
    ASSERT_EQ(rows.size(), 2);
    for (const auto& [count, capacity] : rows) {
      ASSERT_GE(capacity, count);
      ASSERT_LE(capacity, std::max<int64_t>(256, 4 * count));
    }
  }
  EXPECT_EQ(fast.report().compilations, 1);
  EXPECT_LE(fast.report().captures, 12);
  EXPECT_EQ(fast.report().captures > 0, device().is_cuda());
  RecordProperty("captures", static_cast<int>(fast.report().captures));
}

TEST_P(DynamicGraphs, EveryModelTrainsAsItDoesEagerly) {
  using enum Architecture;
  for (const Architecture architecture : {GCN, GAT, GATv2, Transformer, SAGE}) {
    const auto train = [&](Mode mode) {
      manual_seed(0);
      ConvStack model(architecture, 5, 3, {.hidden = 8, .heads = 1});
      model.to(device());
      SGD optimizer(model.parameters(), {.lr = 0.1});
      auto step = compile(
          [&](const Tensor& x, const Graph& graph, const Tensor& y) {
            Tensor loss = cross_entropy(model(x, graph), y);
            optimizer.zero_grad();
            loss.backward();
            optimizer.step();
            return loss;
          },
          {.mode = mode, .dynamic = Dynamic::On, .fullgraph = true});
      for (const int nodes : {150, 140, 90, 700, 12}) {
        const Tensor x = randn({nodes, 5}, {.device = device()});
        step(x, graph_of_any_density(nodes, device()), x.slice(1, 0, 3).argmax(1));
      }
      EXPECT_LE(step.report().compilations, 1);
      return model.parameters();
    };
    EXPECT_TRUE(agree(train(Mode::Captured), train(Mode::Eager))) << static_cast<int>(architecture);
  }
}

TEST_P(DynamicGraphs, MayBeBuiltLoopedAndNormalisedInside) {
  GCNConv gcn(3, 4);
  GATConv gat(4, 2, {.heads = 2, .edge_dim = 1});
  gcn.to(device());
  gat.to(device());
  const auto step = [&](const Tensor& x, const Tensor& edge_index, const Tensor& weights) {
    const Graph graph(edge_index, num_rows(x));
    const Tensor out = gat(gcn(x, graph) + gcn(x, graph, weights), graph, weights.unsqueeze(1));
    return Tensors{out, grad(sin(out).sum(), {weights})[0],
                   add_self_loops(remove_self_loops(graph)).edge_index()};
  };
  auto fast = compile(step, {.dynamic = Dynamic::On, .fullgraph = true});
  // One node has only loops.
  for (const auto& [nodes, edges] : {std::pair{9, 9}, {50, 400}, {1, 3}, {7, 0}, {45, 380}}) {
    const Tensor x = rand({nodes, 3}, {DType::Float32, device()});
    const Tensor edge_index = random_integers({2, edges}, nodes).to(device());
    const Tensor weights = (rand({edges}, like(x)) + 1).set_requires_grad();
    const Tensors expected = step(x, edge_index, weights), actual = fast(x, edge_index, weights);
    EXPECT_TRUE(agree({actual[0], actual[1]}, {expected[0], expected[1]})) << nodes << " nodes";
    EXPECT_TRUE(identical(actual[2], expected[2]));
    // A constant graph that is built inside is folded.
    auto constant = compile([&] { return step(x, edge_index, weights); });
    if (nodes != 50) continue;
    EXPECT_TRUE(identical(constant()[2], expected[2]));
    EXPECT_TRUE(agree(constant()[0], expected[0]));
    EXPECT_FALSE(contains(constant.explain(), "edit_loops"));
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(DynamicGraphs, TheHostGetsALoopedGraphIfItAsksForIt) {
  const auto per_edge = [](const Tensor& x, const Graph& given) {
    const Graph graph = remove_self_loops(given);
    return graph.empty() ? -x : graph.aggregate(x) / graph.num_edges();
  };
  auto fast = compile(per_edge, {.dynamic = Dynamic::On});
  for (const int nodes : {5, 1, 6}) {
    const Graph graph = random_graph(nodes, 30, device());
    const Tensor x = rand({nodes}, {.device = device()});
    EXPECT_TRUE(agree(fast(x, graph), per_edge(x, graph)));
  }
  auto inside =
      compile([&](const Tensor& x, const Tensor& ends) { return per_edge(x, Graph(ends, 5)); });
  EXPECT_TRUE(fails_with([&] { inside(rand({5}), random_integers({2, 9}, 5)); },
                         {"only the device knows", "num_rows()"}));
}

TEST_P(DynamicGraphs, EdgeWeightsAndFeaturesFollowTheirEdges) {
  GCNConv gcn(3, 4);
  GATConv gat(4, 2, {.heads = 2, .edge_dim = 2});
  gcn.to(device());
  gat.to(device());
  const auto layers = [&](const Tensor& x, const Graph& graph, const Tensor& on_edges) {
    return gat(gcn(x, graph, on_edges.sum(1)), graph, on_edges);
  };
  auto fast = compile(layers, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int nodes : {50, 45, 9, 300, 40}) {
    const Graph graph = graph_of_any_density(nodes, device());
    const Tensors inputs{rand({nodes, 3}, {.device = device()}).set_requires_grad(),
                         rand({graph.num_edges(), 2}, {.device = device()}).set_requires_grad()};
    const auto results = [&](auto& function) {
      return output_and_gradients(
          [&](const Tensors& x, const Graph& g) { return function(x[0], g, x[1]); }, inputs, graph);
    };
    EXPECT_TRUE(agree_in_output_and_gradients(results(fast), results(layers))) << nodes << " nodes";
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

}  // namespace
}  // namespace edgefuse::testing
