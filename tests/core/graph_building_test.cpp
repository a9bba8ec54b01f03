// The kernels that build graphs, on each device, against the plainest way to do the same.

#include <numeric>

#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

using Numbers = std::vector<int32_t>;

EDGEFUSE_DEVICE_SUITE(GraphBuilding);

TEST_P(GraphBuilding, SortsRanksAndPlansWithPadding) {
  constexpr int kPadding = 77, kSetsABlock = 32, kEdgesASet = 4;
  for (const auto& [elements, segments] : {std::pair{0, 3},
                                           {1, 1},
                                           {7000, 5},
                                           {900, 255},
                                           {900, 256},
                                           {7000, 3300},
                                           {300, 30000},
                                           {50000, 3300},
                                           {3000, 70000}}) {
    SCOPED_TRACE(std::to_string(elements) + " elements, " + std::to_string(segments) + " segments");
    const Tensor index = (pow(rand({elements + kPadding}), 3) * segments).to(DType::Int32);
    const Numbers keys = index.to_vector<int32_t>();
    Numbers order(elements), pointers(segments + 1, 0);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int32_t i) { return keys[i]; });
    for (const int32_t i : order) ++pointers[keys[i] + 1];
    std::partial_sum(pointers.begin(), pointers.end(), pointers.begin());

    const auto room = [&](int64_t count) {
      return zeros({count + kPadding}, {DType::Int32, device()});
    };
    const int64_t most_sets = segments + elements + 6 * kSetsABlock;
    const Tensor given = index.to(device()),
                 counts = tensor<int64_t>({elements, segments, 0}).to(device());
    const Tensor sorted = room(elements), starts = room(segments + 1);
    const Tensor ranking = room(segments + detail::kRankingHeader), plan = room(4 * most_sets);
    const detail::Count rows{segments + kPadding, counts.data<int64_t>() + 1};
    detail::Backend& backend = detail::backend(device());
    backend.build_csr(std::array{detail::CsrArgs{{elements + kPadding, counts.data<int64_t>()},
                                                 rows,
                                                 given.data<int32_t>(),
                                                 sorted.mutable_data<int32_t>(),
                                                 starts.mutable_data<int32_t>(),
                                                 ranking.mutable_data<int32_t>()}});
    EXPECT_EQ(sorted.slice(0, 0, elements).to_vector<int32_t>(), order);
    EXPECT_EQ(starts.slice(0, 0, segments + 1).to_vector<int32_t>(), pointers);

    backend.plan_walks(std::array{detail::WalkArgs{
        rows, kSetsABlock, kEdgesASet, starts.data<int32_t>(), ranking.data<int32_t>(), most_sets,
        detail::address_as<detail::Walk>(plan), counts.mutable_data<int64_t>() + 2}});
    const Numbers walks =
        plan.slice(0, 0, 4 * counts.select(0, 2).item<int64_t>()).to_vector<int32_t>();
    Numbers sets(segments, 0), wanted(segments, 1);
    for (size_t at = 0; at < walks.size(); at += 4) {
      ASSERT_EQ(walks[at + 3], walks[at - at % (size_t{4} * kSetsABlock) + 3])
          << "one kind of row to a block";
      if (walks[at] < 0) continue;
      ++sets[walks[at]];
      ASSERT_EQ(walks[at + 1], pointers[walks[at]]);
      ASSERT_EQ(walks[at + 2], pointers[walks[at] + 1]);
    }
    for (int row = 0; row < segments; ++row) {
      while (wanted[row] < kSetsABlock &&
             wanted[row] * kEdgesASet < pointers[row + 1] - pointers[row])
        wanted[row] *= 2;
    }
    EXPECT_EQ(sets, wanted);
  }
}

// As when the self loops of a graph with no edges look up their weights.
TEST_P(GraphBuilding, OrdersElementsThatHaveNoSegment) {
  const TensorOptions integers{DType::Int32, device()};
  const Tensor index = zeros({3}, integers), order = full({3}, -7, integers),
               start = full({1}, -7, integers);
  detail::backend(device()).build_csr(std::array{detail::CsrArgs{{3},
                                                                 {0},
                                                                 index.data<int32_t>(),
                                                                 order.mutable_data<int32_t>(),
                                                                 start.mutable_data<int32_t>()}});
  EXPECT_EQ(order.to_vector<int32_t>(), (Numbers{0, 1, 2}));
  EXPECT_EQ(start.item(), 0);
}

TEST_P(GraphBuilding, EditsSelfLoops) {
  for (const auto& [nodes, edges] : {std::pair{3, 0}, {1, 4}, {9, 700}, {40, 600000}}) {
    const Graph graph = random_graph(nodes, edges, device());
    const Numbers from = graph.sources().index().to_vector<int32_t>(),
                  to = graph.targets().index().to_vector<int32_t>();
    for (const detail::LoopEdit& edit :
         {detail::kWithLoops, detail::kWithoutLoops, detail::kWithOneLoopEach}) {
      Numbers sources, targets, origins, last_loops(nodes, detail::kNewEdge);
      const auto add = [&](int32_t source, int32_t target, int32_t origin) {
        sources.push_back(source);
        targets.push_back(target);
        origins.push_back(origin);
      };
      for (int32_t edge = 0; edge < edges; ++edge) {
        if (edit.drops && from[edge] == to[edge]) {
          last_loops[from[edge]] = edge;
        } else {
          add(from[edge], to[edge], edge);
        }
      }
      for (int32_t node = 0; edit.adds && node < nodes; ++node) add(node, node, last_loops[node]);
      const Graph edited = detail::edit_loops(graph, edit);
      EXPECT_EQ(edited.sources().index().to_vector<int32_t>(), sources) << edit.key;
      EXPECT_EQ(edited.targets().index().to_vector<int32_t>(), targets) << edit.key;
      EXPECT_EQ(detail::loop_origins(graph, edit).to_vector<int32_t>(), origins) << edit.key;
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
