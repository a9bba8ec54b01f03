#include <edgefuse/core/ops.h>
#include <edgefuse/layers/edges/self_loops.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

/// Three nodes. Node 1 has two loops, and node 2 has no in-edges.
Edges example(Device device) {
  return {Graph(edge_index_of({2, 1, 0, 1, 1}, {0, 1, 1, 0, 1}), 3).to(device),
          tensor({1.0, 2.0, 3.0, 4.0, 7.0}).to(device)};
}

EDGEFUSE_DEVICE_SUITE(SelfLoops);

TEST_P(SelfLoops, AreAddedLast) {
  const auto [graph, values] = add_self_loops(example(device()), 0.5);
  EXPECT_TRUE(identical(graph.edge_index(),
                        edge_index_of({2, 1, 0, 1, 1, 0, 1, 2}, {0, 1, 1, 0, 1, 0, 1, 2})));
  EXPECT_TRUE(identical(values, tensor({1.0, 2.0, 3.0, 4.0, 7.0, 0.5, 0.5, 0.5})));
}

TEST_P(SelfLoops, CanCarryAnAggregateOfTheInEdges) {
  const auto loops = [](Aggregation fill) {
    return add_self_loops(example(device()), fill).values.slice(0, 5, 8);
  };
  EXPECT_TRUE(agree(loops(Aggregation::Sum), tensor({5.0, 12.0, 0.0})));
  EXPECT_TRUE(agree(loops(Aggregation::Mean), tensor({2.5, 4.0, 0.0})));
  EXPECT_TRUE(agree(loops(Aggregation::Max), tensor({4.0, 7.0, 0.0})));
  EXPECT_TRUE(agree(loops(Aggregation::Min), tensor({1.0, 2.0, 0.0})));
}

TEST_P(SelfLoops, AreRemovedWithTheirValues) {
  const auto [graph, values] = remove_self_loops(example(device()));
  EXPECT_TRUE(identical(graph.edge_index(), edge_index_of({2, 0, 1}, {0, 1, 0})));
  EXPECT_TRUE(identical(values, tensor({1.0, 3.0, 4.0})));
}

TEST_P(SelfLoops, ThatRemainKeepTheLastExistingValue) {
  const auto [graph, values] = add_remaining_self_loops(example(device()), 0.5);
  EXPECT_TRUE(identical(graph.edge_index(), edge_index_of({2, 0, 1, 0, 1, 2}, {0, 1, 0, 0, 1, 2})));
  EXPECT_TRUE(identical(values, tensor({1.0, 3.0, 4.0, 0.5, 7.0, 0.5})));
}

TEST_P(SelfLoops, CanBeAllTheEdges) {
  const Edges only_loops{Graph(edge_index_of({1}, {1}), 2).to(device()),
                         tensor<double>({3, 4}, {1, 2}).to(device())};
  const Edges none = remove_self_loops(only_loops);
  EXPECT_EQ(none.graph.num_edges(), 0);
  EXPECT_TRUE(identical(add_self_loops(none, 2.0).values, tensor<double>({2, 2, 2, 2}, {2, 2})));
  EXPECT_TRUE(
      identical(add_remaining_self_loops(only_loops).values, tensor<double>({1, 1, 3, 4}, {2, 2})));
}

TEST_P(SelfLoops, AreDerivedOnceForAGraph) {
  const Graph graph = example(device()).graph;
  EXPECT_TRUE(add_self_loops(graph).is(add_self_loops(graph)));
  const Graph plain = remove_self_loops(graph);
  EXPECT_TRUE(remove_self_loops(graph).is(plain));
  EXPECT_TRUE(remove_self_loops(plain).is(plain));
}

TEST_P(SelfLoops, DoNotOutliveTheirGraph) {
  const auto derive_all = [] {
    const Edges edges = example(device());
    add_self_loops(remove_self_loops(edges));
    add_remaining_self_loops(edges);
  };
  derive_all();  // Whatever a device sets up once is not a leak.
  const int64_t before = device_stats(device()).live_bytes;
  derive_all();
  EXPECT_EQ(device_stats(device()).live_bytes, before);
}

}  // namespace
}  // namespace edgefuse::testing
