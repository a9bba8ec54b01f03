#include <algorithm>

#include <edgefuse/compile/analysis/locality.h>
#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

constexpr int32_t kClusterRows = 32, kClusters = 128, kClusteredRows = kClusterRows * kClusters,
                  kDegree = 12;

int32_t cluster_of(int32_t row) { return row % kClusters; }

/// Each row's neighbours. All but the last `strays` are in its cluster.
std::vector<int32_t> clustered_neighbours(int strays) {
  std::vector<int32_t> all =
      randint(0, kClusteredRows, {int64_t{kClusteredRows} * kDegree}).to_vector<int32_t>();
  for (int32_t edge = 0; edge < std::ssize(all); ++edge) {
    if (edge % kDegree < kDegree - strays)
      all[edge] += cluster_of(edge / kDegree) - cluster_of(all[edge]);
  }
  return all;
}

std::optional<std::vector<int32_t>> order_for(int strays, int64_t cached_rows) {
  std::vector<int32_t> pointers(kClusteredRows + 1);
  for (int32_t row = 0; row <= kClusteredRows; ++row) pointers[row] = row * kDegree;
  return detail::local_order({pointers, clustered_neighbours(strays)}, cached_rows);
}

TEST(LocalOrder, FinishesOneClusterBeforeTheNext) {
  std::vector<int32_t> order = order_for(1, 256).value();
  int moves = 0;
  for (size_t i = 1; i < order.size(); ++i)
    moves += cluster_of(order[i]) != cluster_of(order[i - 1]) ? 1 : 0;
  EXPECT_LT(moves, kClusteredRows / 4);
  std::ranges::sort(order);
  EXPECT_EQ(std::ranges::adjacent_find(order), order.end());
}

TEST(LocalOrder, IsNotGivenForARandomGraph) { EXPECT_FALSE(order_for(kDegree, 256)); }

EDGEFUSE_BACKEND_SUITE(Locality);

TEST_P(Locality, ChangesNoResult) {
  const Tensor targets =
      (arange(kClusteredRows).unsqueeze(1) + zeros({kDegree}, {DType::Int64})).reshape({-1});
  const Graph graph(stack({tensor(clustered_neighbours(0)).to(DType::Int64), targets}).to(device()),
                    kClusteredRows);
  const Tensor x = randn({kClusteredRows, 32}, {.device = device()});
  const auto sums = [&] { return graph.sum(tanh(graph.src(x))); };
  auto fast = compile(sums);
  EXPECT_TRUE(agree(fast(), sums()));
  EXPECT_EQ(contains(fast.explain(), "neighbourhood"), GetParam() == "shim")
      << "whose cache is small";
}

}  // namespace
}  // namespace edgefuse::testing
