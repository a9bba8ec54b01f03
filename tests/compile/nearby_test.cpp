#include <algorithm>
#include <array>
#include <cmath>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/graph/nearby.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>

#include "compile/backends.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

using Edge = std::array<int64_t, 5>;  // The target, the source and its shift.

Tensor doubles(const Shape& shape) { return rand(shape, {DType::Float64}); }

using Shift = std::array<int64_t, 3>;

std::vector<Shift> shifts_up_to(int64_t most, const std::array<bool, 3>& pbc) {
  std::vector<Shift> shifts{{}};
  for (int axis = 0; axis < 3; ++axis) {
    for (Shift shift : pbc[axis] ? shifts : std::vector<Shift>()) {
      for (shift[axis] = -most; shift[axis] <= most; ++shift[axis]) {
        if (shift[axis] != 0) shifts.push_back(shift);
      }
    }
  }
  return shifts;
}

/// Point by point, the nearest first. It tries each pair with each shift up to `images`.
std::vector<Edge> by_trying_all(const Tensor& points, double radius, const NearbyOptions& options,
                                int64_t images = 0) {
  const int64_t count = points.size(0);
  const Tensor graphs =
      options.batch.defined() ? options.batch.index() : zeros({count}, {DType::Int32});
  const Tensor together = eq(graphs.unsqueeze(1), graphs), apart = points - points.unsqueeze(1);
  std::vector<std::vector<std::pair<double, Edge>>> near(count);
  for (const Shift& shift : shifts_up_to(images, options.pbc)) {
    Tensor moved = apart, counts = together;
    if (shift != Shift{}) {
      const Tensor offsets =
          (tensor<int64_t>({shift[0], shift[1], shift[2]}).unsqueeze(1) * options.cell).sum(-2);
      moved = moved + (offsets.dim() > 1 ? offsets.rows(graphs) : offsets);
    } else if (!options.loop) {
      counts = counts & eq(eye(count), 0);
    }
    const Tensor squares = (moved * moved).sum(2).flatten();
    const Tensor pairs = mask_to_index(counts.flatten() & (squares < radius * radius));
    const std::vector<double> found = squares.rows(pairs).to_vector<double>();
    for (size_t i = 0; const int64_t pair : pairs.to_vector<int64_t>())
      near[pair / count].push_back(
          {found[i++], {pair / count, pair % count, shift[0], shift[1], shift[2]}});
  }
  std::vector<Edge> edges;
  for (auto& own : near) {
    const int64_t kept = std::min(options.max_num_neighbors, std::ssize(own));
    std::ranges::partial_sort(own, own.begin() + kept);
    for (int64_t i = 0; i < kept; ++i) edges.push_back(own[i].second);
  }
  return edges;
}

std::vector<Edge> edges_of(const Tensor& edge_index, const Tensor& shifts = {}) {
  const auto ends = edge_index.to_vector<int64_t>();
  const size_t count = ends.size() / 2;
  const auto moves =
      shifts.defined() ? shifts.to_vector<int64_t>() : std::vector<int64_t>(3 * count);
  std::vector<Edge> edges(count);
  for (size_t i = 0; i < count; ++i)
    edges[i] = {ends[count + i], ends[i], moves[3 * i], moves[3 * i + 1], moves[3 * i + 2]};
  return edges;
}

std::vector<Edge> sorted(std::vector<Edge> edges) {
  std::ranges::sort(edges);
  return edges;
}

NearbyOptions on(Device device, NearbyOptions options) {
  options.batch = options.batch.to(device);
  if (options.cell.defined()) options.cell = options.cell.to(device);
  return options;
}

EDGEFUSE_DEVICE_SUITE(Nearby);

TEST_P(Nearby, FindsWhatTryingAllPairsDoesInAnyNumberOfCoordinates) {
  // One graph has fewer points than neighbours are asked for, and one has none.
  const Membership batch(where(arange(400) < 3, 3, (rand({400}) * 2).to(DType::Int64)), 4);
  for (const int64_t width : {1, 2, 3, 5}) {
    // Clusters of very different density, and a few points far from all others.
    const Tensor points = doubles({400, width}) * exp(6 * floor(doubles({400, 1}) * 2.02) - 6);
    for (const auto& [radius, most] :
         {std::pair<double, int64_t>{INFINITY, 5}, {0.25, 7}, {0.4, INT64_MAX}, {0.1, 0}}) {
      const NearbyOptions options{batch, /*loop=*/width == 2, most};
      const Graph graph = std::isinf(radius)
                              ? knn_graph(points.to(device()), most, on(device(), options))
                              : radius_graph(points.to(device()), radius, on(device(), options));
      EXPECT_EQ(edges_of(graph.edge_index()), by_trying_all(points, radius, options))
          << width << ' ' << radius;
    }
  }
}

TEST_P(Nearby, FindsPeriodicImagesAlsoInCellsSmallerThanTheCutoff) {
  const Tensor sheared = eye(3, {DType::Float64}) + 0.4 * doubles({2, 3, 3}) - 0.2;
  for (const auto& [count, side, images] : {std::tuple{150, 5., 3}, {30, 1.6, 4}, {2, 0.4, 8}}) {
    // Some lie outside their cell.
    const Tensor points = (doubles({count, 3}) * 1.5 - 0.25) * side;
    for (const std::array pbc :
         {std::array{true, true, true}, {true, false, true}, {false, true, false}}) {
      NearbyOptions options{.cell = side * sheared.select(0, 0), .pbc = pbc};
      if (!pbc[1])
        options = {.batch = {remainder(arange(count), 2), 2}, .cell = side * sheared, .pbc = pbc};
      const NeighborList list = neighbor_list(points.to(device()), 1, on(device(), options));
      EXPECT_EQ(sorted(edges_of(list.graph.edge_index(), list.shifts)),
                sorted(by_trying_all(points, 1, options, images)))
          << count;
      EXPECT_LT(norm(list.vectors, 1).max().item(), 1);
      if (count == 2) continue;  // Its own images tie.
      options.max_num_neighbors = 4;
      const NeighborList nearest =
          neighbor_list(points.to(device()), INFINITY, on(device(), options));
      EXPECT_EQ(edges_of(nearest.graph.edge_index(), nearest.shifts),
                by_trying_all(points, side * 1.5, options, 3));
    }
  }
}

TEST_P(Nearby, KeepsAllNeighboursByDefaultAndTakesPointsThatCoincide) {
  const TensorOptions here{.device = device()};
  EXPECT_EQ(radius_graph(rand({200, 3}, here), 2).num_edges(), 200 * 199);
  EXPECT_EQ(neighbor_list(zeros({0, 3}, here), 2).vectors.shape(), (Shape{0, 3}));
  const Graph graph = knn_graph(zeros({50'000, 2}, here), 2);
  EXPECT_EQ(graph.num_edges(), 100'000);
  EXPECT_EQ(eq(graph.sources().index(), graph.targets().index()).sum().item(), 0);
}

TEST_P(Nearby, RefusesPointsThatAreNowhereAndCellsThatAreFlat) {
  const auto refuses = [&](const Tensor& points, const Tensor& cell,
                           const std::vector<std::string>& causes) {
    return fails_with([&] { neighbor_list(points.to(device()), 1, on(device(), {.cell = cell})); },
                      causes);
  };
  EXPECT_TRUE(refuses(tensor<float>({0, 1, NAN, 2}, {2, 2}), {}, {"point 1", "nan"}));
  EXPECT_TRUE(refuses(rand({4, 3}), ones({3, 3}), {"cell of graph 0 is flat"}));
  EXPECT_TRUE(refuses(rand({4, 3}), eye(3) * 1e-3, {"far too small"}));
  EXPECT_TRUE(refuses(rand({4, 3}), ones({2, 3, 3}), {"cell must be", "[2, 3, 3]"}));
  EXPECT_TRUE(refuses(rand({4, 2}), eye(3), {"3 coordinates"}));
}

EDGEFUSE_BACKEND_SUITE(CompiledNearby);

TEST_P(CompiledNearby, KeepTheOrderOfTiesWithoutASort) {
  const auto farthest = [](const Tensor& points, const Tensor& values) {
    const Graph graph =
        neighbor_list(points, 1, {.cell = eye(3, like(points)) * 1.3, .capacity = 200}).graph;
    const Tensor x = values.detach().set_requires_grad();
    const Tensor ties = graph.dst(x - x.detach());
    const Tensor total =
        (segment_max(ties, graph.sources()) * values).sum() + graph.max(graph.src(x)).sum();
    return grad(total, {x})[0];
  };
  auto fast = compile(farthest, {.dynamic = Dynamic::On});
  const Tensor points = (doubles({70, 3}) * 1.3).to(device()), values = doubles({70}).to(device());
  EXPECT_TRUE(agree(fast(points, values), farthest(points, values)));
}

TEST_P(CompiledNearby, GivesForcesAndStressAtAnySizeAndNeverCutsAList) {
  const auto pairs = [](const Tensor& points, const Tensor& cells, const Membership& batch) {
    const Tensor x = points.detach().set_requires_grad(), cell = cells.detach().set_requires_grad();
    const NeighborList near = neighbor_list(x, 1, {.batch = batch, .cell = cell, .capacity = 20});
    const Tensor energy = batch.sum(near.graph.sum(sin(norm(near.vectors, 1))));
    const std::vector<Tensor> gradients = grad((energy * energy).sum(), {x, cell});
    return std::vector{energy.detach(), gradients[0], gradients[1], near.shifts};
  };
  auto fast = compile(pairs, {.dynamic = Dynamic::On, .fullgraph = true});
  const auto check = [&](int64_t count, int64_t graphs, double side) {
    const Tensor x = (doubles({count, 3}) * side).to(device());
    const Tensor cells = ((eye(3) + 0.1 * doubles({graphs, 3, 3})) * side).to(device());
    const Membership batch(randint(0, graphs, {count}).to(device()), graphs);
    const std::vector<Tensor> actual = fast(x, cells, batch);
    device().synchronize();
    EXPECT_TRUE(agree(actual, pairs(x, cells, batch))) << count;
  };
  check(60, 2, 2.5);
  check(7, 5, 1.2);
  EXPECT_TRUE(fails_with([&] { check(250, 2, 1.5); }, {"room for 20 a point", "capacity"}));
  check(61, 2, 2.5);
  check(3, 2, 50);
  EXPECT_EQ(fast.report().compilations, 1);
}

}  // namespace
}  // namespace edgefuse::testing
