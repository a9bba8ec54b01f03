#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/transforms.h>

#include "datasets/sandbox.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(DataTransforms);

/// 0 -> 1 twice, 1 -> 2 in both directions, and 3 -> 3 twice. Node 4 has no edge.
Graph untidy_graph() { return {tensor<int64_t>({0, 1, 2, 0, 3, 3, 1, 2, 1, 1, 3, 3}, {2, 6}), 5}; }

TEST_P(DataTransforms, ToUndirectedAddsEachMissingReverseOnce) {
  const Graph graph = to_undirected(untidy_graph().to(device()));
  EXPECT_EQ(graph.device(), device());
  EXPECT_TRUE(identical(graph.edge_index(),
                        tensor<int64_t>({0, 1, 2, 0, 3, 3, 1, 1, 2, 1, 1, 3, 3, 0}, {2, 7})));
  EXPECT_TRUE(to_undirected(graph).is(graph));
  EXPECT_EQ(to_undirected(Graph()).num_edges(), 0);
}

TEST_P(DataTransforms, MaskToIndexListsTheTruePositions) {
  const Tensor index = mask_to_index(tensor({false, true, false, true}).to(device()));
  EXPECT_EQ(index.device(), device());
  EXPECT_TRUE(identical(index, tensor<int64_t>({1, 3})));
  EXPECT_EQ(mask_to_index(tensor({false}).to(device())).shape(), Shape{0});
}

TEST_P(DataTransforms, NormalizeRowsKeepsZerosAndSigns) {
  const Tensor x = tensor<float>({1, 3, 0, 0, -2, 2}, {3, 2}).to(device());
  EXPECT_TRUE(agree(normalize_rows(x), tensor<float>({0.25, 0.75, 0, 0, -0.5, 0.5}, {3, 2})));
}

TEST_P(DataTransforms, RefuseWhatTheyCannotMean) {
  const Graph bipartite(tensor<int64_t>({0, 2}, {2, 1}).to(device()), 1, 3);
  EXPECT_TRUE(fails_with([&] { to_undirected(bipartite); }, {"bipartite"}));
  const Tensor vector = ones({3}, {.device = device()});
  EXPECT_TRUE(fails_with([&] { mask_to_index(vector); }, {"bool", "float32"}));
  EXPECT_TRUE(fails_with([&] { normalize_rows(vector); }, {"matrix", "[3]"}));
}

TEST_P(DataTransforms, SummarizeCountsLoopsDuplicatesAndIsolatedNodes) {
  const Dataset on_host{.x = zeros({5, 2}),
                        .graph = untidy_graph(),
                        .y = tensor<int64_t>({0, 3, -1, 0, 0}),
                        .train = tensor<int64_t>({0, 1})};
  const Dataset data = on_host.to(device());
  for (const Device part : {data.device(), data.graph.device(), data.train.device()}) {
    EXPECT_EQ(part, device());
  }
  const DatasetSummary expected{.nodes = 5,
                                .edges = 6,
                                .features = 2,
                                .classes = 4,
                                .train = 2,
                                .isolated = 2,
                                .self_loops = 2,
                                .duplicate_edges = 2,
                                .one_way_edges = 1};
  EXPECT_EQ(summarize(data), expected);
}

}  // namespace
}  // namespace edgefuse::testing
