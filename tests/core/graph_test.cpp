#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

Tensor edges(const std::vector<int64_t>& endpoints, Device device) {
  return tensor(endpoints, {2, std::ssize(endpoints) / 2}).to(device);
}

EDGEFUSE_DEVICE_SUITE(Graphs);

TEST_P(Graphs, KeepTheCallersOrderAndDuplicates) {
  const Tensor edge_index = edges({2, 0, 2, 1, 0, 1, 0, 0}, device());
  const Graph graph(edge_index, 3);
  const Tensor x = tensor({1.F, 10.F, 100.F}).to(device());
  EXPECT_TRUE(identical(graph.edge_index(), edge_index));
  EXPECT_TRUE(identical(graph.src(x), tensor({100.F, 1.F, 100.F, 10.F})));
  EXPECT_TRUE(identical(graph.dst(x), tensor({1.F, 10.F, 1.F, 1.F})));
  EXPECT_TRUE(identical(graph.sum(graph.src(x)), tensor({210.F, 1.F, 0.F})));
  EXPECT_TRUE(identical(graph.mean(graph.src(x)), tensor({70.F, 1.F, 0.F})));
  EXPECT_TRUE(identical(graph.aggregate(x), tensor({210.F, 1.F, 0.F})));
}

TEST_P(Graphs, AreImmutable) {
  const Tensor edge_index = edges({0, 1}, device()).to(DType::Int32);
  const Graph graph(edge_index, 2);
  edge_index.assign(edge_index * 0);
  EXPECT_EQ(graph.targets().index().item(), 1);
  EXPECT_TRUE(fails_with([&] { graph.targets().index().assign(edge_index.sum()); }, {"read-only"}));
}

TEST_P(Graphs, MayBeBipartite) {
  const Graph graph(edges({0, 1, 1, 3, 3, 0}, device()), 2, 4);
  EXPECT_TRUE(
      identical(graph.aggregate(tensor({1.F, 2.F}).to(device())), tensor({2.F, 0.F, 0.F, 3.F})));
  EXPECT_TRUE(fails_with([&] { graph.num_nodes(); }, {"bipartite"}));
}

TEST_P(Graphs, NameABadEdge) {
  EXPECT_TRUE(fails_with([] { Graph(edges({0, 1, 1, 4}, device()), 4); },
                         {"the target of edge 1 is 4", "[0, 4)"}));
  EXPECT_TRUE(fails_with([] { Graph(edges({-1, 0}, device()), 4); }, {"source of edge 0 is -1"}));
  EXPECT_TRUE(
      fails_with([] { Graph(edges({0, int64_t{1} << 40}, device()), 4); }, {"1099511627776"}));
  EXPECT_TRUE(fails_with([] { Graph(zeros({2, 3}), 4); }, {"[2, edges] of integers"}));
  const Graph graph = sample_graph(device());
  const Tensor x = ones({5, 2}, {.device = device()});
  EXPECT_TRUE(fails_with([&] { graph.src(x); }, {"6 rows", "[5, 2]"}));
  EXPECT_TRUE(fails_with([&] { graph.sum(x); }, {"11 rows", "[5, 2]"}));
}

TEST_P(Graphs, AggregateAgreesWithItsDefinitionOnALargerGraph) {
  const Tensor skewed = pow(rand({2, 20000}), 4) * 500;
  const Graph graph(skewed.to(DType::Int64).to(device()), 500);
  const Tensors inputs = make_inputs({{500, 3, 40}, {20000, 3}}, DType::Float32, device());
  const Tensors exact = make_inputs({{500, 3, 40}, {20000, 3}}, DType::Float64, Device::cpu());
  const auto fast = [](const Tensors& x, const Graph& g) { return g.aggregate(x[0], x[1]); };
  const auto plain = [](const Tensors& x, const Graph& g) {
    return g.sum(x[1].unsqueeze(-1) * g.src(x[0]));
  };
  const Tensors actual = output_and_gradients(fast, inputs, graph);
  EXPECT_TRUE(agree_in_output_and_gradients(
      actual, output_and_gradients(plain, exact, graph.to(Device::cpu()))));
  EXPECT_TRUE(identical(fast(inputs, graph), actual[0]));
}

TEST(Derivations, RunOnceForAllCopiesOfAGraph) {
  const Graph graph = sample_graph(Device::cpu());
  int calls = 0;
  const auto derivation = [](const Graph& same, int* count) {
    return Edges{same, full({same.num_edges()}, ++*count)};
  };
  EXPECT_TRUE(graph.derive("weights", derivation, &calls).graph.is(graph));
  EXPECT_TRUE(identical(Graph(graph).derive("weights", derivation, &calls).values, ones({11})));
  const auto too_few = [](const Graph& same) { return Edges{same, ones({3})}; };
  EXPECT_TRUE(fails_with([&] { graph.derive("bad", too_few); }, {"'bad'", "11 edges", "[3]"}));
}

}  // namespace
}  // namespace edgefuse::testing
