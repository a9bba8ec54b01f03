#include <algorithm>
#include <cmath>

#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/datasets/nearby.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

Tensor by_trying_all(const Tensor& points, const NearbyOptions& options, size_t most,
                     double radius) {
  const Tensor offsets = points.unsqueeze(0) - points.unsqueeze(1);
  const auto distances = sqrt((offsets * offsets).sum(2)).to_vector<double>();
  const auto graphs = options.batch.index().to_vector<int64_t>();
  const int64_t count = points.size(0);
  std::vector<int64_t> ends;
  for (int64_t target = 0; target < count; ++target) {
    std::vector<std::pair<double, int64_t>> near;
    for (int64_t source = 0; source < count; ++source) {
      const double distance = distances[target * count + source];
      if (graphs[source] == graphs[target] && distance < radius &&
          (options.loop || source != target))
        near.emplace_back(distance, source);
    }
    std::ranges::sort(near);
    for (size_t i = 0; i < std::min(most, near.size()); ++i)
      ends.insert(ends.end(), {near[i].second, target});
  }
  return tensor(ends, {std::ssize(ends) / 2, 2}).transpose();
}

TEST(Nearby, FindsWhatTryingAllPairsDoes) {
  manual_seed(0);
  const Tensor points = rand({300, 3}, {.dtype = DType::Float64});
  // One graph has fewer points than neighbours are asked for, and one has none.
  const Membership batch(where(arange(300) < 3, 3, (rand({300}) * 2).to(DType::Int64)), 4);
  for (const bool loop : {false, true}) {
    const NearbyOptions options{batch, loop, 7};
    EXPECT_TRUE(identical(knn_graph(points, 5, options).edge_index(),
                          by_trying_all(points, options, 5, 9)));
    EXPECT_TRUE(identical(radius_graph(points, 0.25, options).edge_index(),
                          by_trying_all(points, options, 7, 0.25)));
    const NearbyOptions uncapped{batch, loop, INT64_MAX};
    EXPECT_TRUE(identical(radius_graph(points, 0.4, uncapped).edge_index(),
                          by_trying_all(points, uncapped, SIZE_MAX, 0.4)));
  }
}

TEST(Nearby, TakesPointsThatCoincideAndRefusesThoseThatAreNowhere) {
  const Graph graph = knn_graph(zeros({9, 2}), 2);
  EXPECT_EQ(graph.num_edges(), 18);
  EXPECT_EQ(eq(graph.sources().index(), graph.targets().index()).sum().item(), 0);
  EXPECT_TRUE(
      fails_with([] { knn_graph(tensor<float>({0, 1, NAN, 2}, {2, 2}), 1); }, {"point 1", "nan"}));
}

}  // namespace
}  // namespace edgefuse::testing
