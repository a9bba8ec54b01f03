// Inputs that have hurt the users of other graph libraries. Each runs eagerly and compiled.

#include <cmath>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/conv/pna_conv.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/pooling/pooling.h>
#include <edgefuse/layers/spectral/gcn_conv.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

constexpr Mode kModes[] = {Mode::Eager, Mode::Captured};

void set(const Module& layer, const std::string& name, const Tensor& value) {
  for (const NamedTensor& parameter : layer.named_parameters()) {
    if (parameter.name == name) return parameter.tensor.assign(value.to(parameter.tensor.device()));
  }
  FAIL() << "there is no parameter " << name;
}

/// The matrix by which a GCN layer mixes the nodes of a graph of two.
Tensor adjacency(const GCNConvOptions& options, Mode mode, const Graph& graph,
                 const Tensor& weights = {}) {
  GCNConv conv(2, 2, options);
  conv.to(graph.device());
  const Tensor identity = tensor<float>({1, 0, 0, 1}, {2, 2}).to(graph.device());
  set(conv, "lin.weight", identity);
  auto forward = compile(conv, {.mode = mode});
  return weights.defined() ? forward(identity, graph, weights.to(graph.device()))
                           : forward(identity, graph);
}

EDGEFUSE_DEVICE_SUITE(LayerEdgeCases);

TEST_P(LayerEdgeCases, GatWithNoEdges) {
  const Graph graph = Graph(edge_index_of({}, {}), 4).to(device());
  const Tensor x = tensor<float>({1, 2, 3, 4}, {4, 1}).to(device());
  for (const Mode mode : kModes) {
    for (const bool loops : {false, true}) {
      GATConv conv(1, 1, {.add_self_loops = loops, .edge_dim = 2});
      conv.to(device());
      set(conv, "lin.weight", tensor({2.0}));
      set(conv, "bias", tensor({0.5}));
      const Tensor out = compile(conv, {.mode = mode})(x, graph, zeros({0, 2}, like(x)));
      EXPECT_TRUE(agree(out, x * (loops ? 2 : 0) + 0.5));
      out.sum().backward();
      for (const auto& [name, parameter] : conv.named_parameters()) {
        const double expected = name == "bias" ? 4 : name == "lin.weight" && loops ? 10 : 0;
        EXPECT_NEAR(abs(parameter.grad()).sum().item(), expected, 1e-4) << name;
      }
    }
  }
}

TEST_P(LayerEdgeCases, GatWithHugeScoresStaysFinite) {
  const Graph graph = Graph(edge_index_of({0, 1}, {2, 2}), 3).to(device());
  const Tensor x = tensor<float>({1, -1, 0}, {3, 1}).to(device());
  GATConv conv(1, 1, {.negative_slope = 1, .add_self_loops = false});
  conv.to(device());
  set(conv, "lin.weight", tensor({1.0}));
  set(conv, "att_src", tensor({10'000.0}));
  for (const Mode mode : kModes) {
    EXPECT_TRUE(agree(compile(conv, {.mode = mode})(x, graph), tensor<double>({0, 0, 1}, {3, 1})));
  }
}

TEST_P(LayerEdgeCases, GatKeepsOneLoopForEachNode) {
  const Graph graph = Graph(edge_index_of({1, 0, 1}, {1, 1, 1}), 2).to(device());
  GATConv conv(1, 1);
  conv.to(device());
  const Attention attention = conv.attend(ones({2, 1}, {.device = device()}), graph);
  EXPECT_TRUE(identical(attention.graph.edge_index(), edge_index_of({0, 0, 1}, {1, 0, 1})));
  EXPECT_TRUE(agree(attention.weights, tensor<double>({0.5, 1, 0.5}, {3, 1})));
}

TEST_P(LayerEdgeCases, AttentionWeightsComeInTheCallersOrderAndThenTheLoops) {
  const Graph graph = Graph(edge_index_of({1, 2, 0}, {2, 0, 2}), 3).to(device());
  const Tensor x = log(tensor<float>({1, 2, 5}, {3, 1})).to(device());
  GATConv conv(1, 1);
  conv.to(device());
  set(conv, "lin.weight", tensor({1.0}));
  set(conv, "att_src", tensor({1.0}));
  set(conv, "att_dst", tensor({0.0}));
  for (const Mode mode : kModes) {
    auto attend = compile(
        [&] {
          const Attention attention = conv.attend(x, graph);
          return std::pair{attention.graph.edge_index(), attention.weights};
        },
        {.mode = mode});
    const auto [edges, weights] = attend();
    EXPECT_TRUE(identical(edges, edge_index_of({1, 2, 0, 0, 1, 2}, {2, 0, 2, 0, 1, 2})));
    EXPECT_TRUE(
        agree(weights, tensor<double>({2. / 8, 5. / 6, 1. / 8, 1. / 6, 1, 5. / 8}, {6, 1})));
  }
}

TEST_P(LayerEdgeCases, TheDeviationAtANodeWithNoInEdgesIsExactlyZero) {
  const Graph graph = Graph(edge_index_of({0, 1}, {2, 2}), 3).to(device());
  const Tensor x = tensor<float>({1, 5, 9}, {3, 1}).to(device());
  PNAConv conv(1, 1, {2, 0, 1}, {.aggregators = {Aggregator::Std}, .scalers = {Scaler::Identity}});
  conv.to(device());
  for (const Tensor& parameter : conv.parameters()) parameter.assign(zeros({}, like(x)));
  // The message is x_j, and the output is the aggregate.
  set(conv, "pre_nns.0.0.weight", tensor({0.0, 1.0}));
  set(conv, "post_nns.0.0.weight", tensor({0.0, 1.0}));
  set(conv, "lin.weight", tensor({1.0}));
  for (const Mode mode : kModes) {
    EXPECT_TRUE(
        identical(compile(conv, {.mode = mode})(x, graph), tensor<float>({0, 0, 2}, {3, 1})));
  }
}

TEST_P(LayerEdgeCases, PoolingGivesARowForEachGraphThoughSomeAreEmpty) {
  const Membership batch = Membership(tensor({1, 1}), 3).to(device());
  const Tensor x = tensor<float>({-1, -3}, {2, 1}).to(device());
  for (const Mode mode : kModes) {
    auto pool = compile(
        [](const Tensor& values, const Membership& graphs) {
          return cat({global_add_pool(values, graphs), global_mean_pool(values, graphs),
                      global_max_pool(values, graphs)},
                     1);
        },
        {.mode = mode});
    EXPECT_TRUE(identical(pool(x, batch), tensor<float>({0, 0, 0, -4, -2, -1, 0, 0, 0}, {3, 3})));
  }
}

TEST_P(LayerEdgeCases, BipartiteGatGivesARowForEachTargetAndRefusesLoops) {
  const Graph graph = Graph(edge_index_of({0, 1, 1}, {0, 0, 3}), 2, 4).to(device());
  const NodeFeatures x{randn({2, 3}).to(device()), randn({4, 5}).to(device())};
  for (const Mode mode : kModes) {
    const auto run = [&](bool loops) {
      GATConv conv({3, 5}, 2, {.add_self_loops = loops});
      conv.to(device());
      return compile([&] { return conv(x, graph); }, {.mode = mode})();
    };
    EXPECT_TRUE(fails_with([&] { run(true); }, {"bipartite", "add_self_loops = false"}));
    EXPECT_EQ(run(false).shape(), (Shape{4, 2}));
  }
}

TEST_P(LayerEdgeCases, GcnHonoursLoopsWithoutNormalisationAndKeepsAnExistingWeight) {
  const Graph graph = Graph(edge_index_of({0, 1}, {1, 1}), 2).to(device());
  for (const Mode mode : kModes) {
    const Tensor mix =
        adjacency({.add_self_loops = true, .normalize = false}, mode, graph, tensor({3.0F, 5.0F}));
    EXPECT_TRUE(agree(mix, tensor<double>({1, 0, 3, 5}, {2, 2})));
  }
}

TEST_P(LayerEdgeCases, GcnsWithOtherOptionsShareAGraph) {
  const Graph graph = Graph(edge_index_of({0}, {1}), 2).to(device());
  const auto expect_mix = [&](const GCNConvOptions& options, const std::vector<double>& mix) {
    for (const Mode mode : kModes) {
      EXPECT_TRUE(agree(adjacency(options, mode, graph), tensor(mix, {2, 2})));
    }
  };
  expect_mix({}, {1, 0, 1 / std::sqrt(2), 0.5});
  expect_mix({.improved = true}, {1, 0, 1 / std::sqrt(6), 2.0 / 3});
  expect_mix({.add_self_loops = false}, {0, 0, 0, 0});
  expect_mix({.add_self_loops = true, .normalize = false}, {1, 0, 1, 1});
  expect_mix({.normalize = false}, {0, 0, 1, 0});
}

TEST_P(LayerEdgeCases, GcnNamesTheNodeWithANegativeDegree) {
  const Graph graph = Graph(edge_index_of({0}, {1}), 2).to(device());
  for (const Mode mode : kModes) {
    const auto sum_with = [&](float weight) {
      return adjacency({}, mode, graph, tensor({weight})).sum().item();
    };
    EXPECT_TRUE(fails_with([&] { sum_with(-3); }, {"GCNConv", "node 1", "degree -2"}));
    EXPECT_EQ(sum_with(-1), 1) << "a degree of 0 is allowed, and silences its node";
  }
}

TEST_P(LayerEdgeCases, ABadEndpointIsNamedAndTheNextGraphWorks) {
  GATConv conv(1, 1);
  conv.to(device());
  const auto rows_for = [&](int64_t target) {
    const Graph graph(edge_index_of({0, 1}, {1, target}).to(device()), 2);
    return conv(ones({2, 1}, {.device = device()}), graph).to_vector<float>().size();
  };
  EXPECT_TRUE(fails_with([&] { rows_for(2); }, {"edge 1"}));
  EXPECT_TRUE(fails_with([&] { rows_for(-1); }, {"edge 1", "-1"}));
  EXPECT_EQ(rows_for(0), 2U);
}

TEST_P(LayerEdgeCases, CrossEntropyNamesALabelOutOfRange) {
  const Tensor logits = zeros({2, 3}, {.device = device()});
  for (const Mode mode : kModes) {
    auto loss = compile([](const Tensor& x, const Tensor& y) { return cross_entropy(x, y); },
                        {.mode = mode});
    const auto loss_with = [&](int64_t label) {
      return loss(logits, tensor<int64_t>({0, label}).to(device())).item();
    };
    EXPECT_TRUE(fails_with([&] { loss_with(3); }, {"row 1", "label 3", "[0, 3)"}));
    EXPECT_TRUE(fails_with([&] { loss_with(-1); }, {"row 1", "label -1"}));
    EXPECT_NEAR(loss_with(2), std::log(3), 1e-6);
  }
}

TEST(Layers, TheDegreeHistogramCountsInEdges) {
  const Graph graph(tensor<int64_t>({0, 1, 2, 0, 3, 3, 3, 1}, {2, 4}), 4);
  EXPECT_EQ(degree_histogram(graph), (std::vector<int64_t>{2, 1, 0, 1}));
}

}  // namespace
}  // namespace edgefuse::testing
