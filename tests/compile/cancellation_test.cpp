// Where eager mode subtracts nearby values exactly, no rewrite may round them first.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

/// Two clusters of points on either side of the origin and far from it, with no edge between them.
struct FarClusters {
  static constexpr int64_t kPoints = 40, kLinks = 300;

  FarClusters(DType dtype, double offset, Device device) {
    const Tensor ends = random_integers({2, kLinks / 2}, kPoints / 2);
    graph = Graph(cat({ends, ends + kPoints / 2}, 1).to(device), kPoints);
    const Tensor side = where(arange(kPoints) < kPoints / 2, 1, -0.5).to(dtype).unsqueeze(1);
    x = (4 * randn({kPoints, 3}, {dtype}) + offset * side).to(device).set_requires_grad();
  }

  CompileReport expect_eager_results(const Function& function, int64_t inputs) const {
    const Tensors operands{x, randn({12, inputs}, like(x)).set_requires_grad()};
    auto step = compile([&] { return output_and_gradients(function, operands, graph); });
    const Tensors actual = step(), expected = step.original()();
    // Each on its own scale, so that none hides behind a larger one.
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(agree(actual[i], expected[i])) << i;
    return step.report();
  }

  Graph graph;
  Tensor x;
};

Tensor map_of_offsets(const Tensors& x, const Graph& g) {
  return g.sum(tanh(linear(g.src(x[0]) - g.dst(x[0]), x[1]) / 8));
}

EDGEFUSE_BACKEND_SUITE(Cancellation);

TEST_P(Cancellation, ALinearLayerOnADifferenceIsAccurateAndStoresNothingForEdges) {
  const FarClusters points(DType::Float32, 5e6, device());
  for (const Shape& buffer : points.expect_eager_results(map_of_offsets, 3).buffers)
    EXPECT_TRUE(buffer.empty() || buffer[0] != FarClusters::kLinks) << to_string(buffer);
}

TEST_P(Cancellation, SoIsOneInFloat64) {
  FarClusters(DType::Float64, 1e12, device()).expect_eager_results(map_of_offsets, 3);
}

TEST_P(Cancellation, SoIsOneOnSumsAndConcatenations) {
  const auto mixed = [](const Tensors& x, const Graph& g) {
    const Tensor parts = cat({g.src(x[0]) + g.dst(-x[0]), g.dst(x[0]) - g.src(x[0])}, 1);
    return linear(parts, x[1]);
  };
  FarClusters(DType::Float32, 5e6, device()).expect_eager_results(mixed, 6);
}

TEST_P(Cancellation, ASumOfDistancesFromAMaximumIsAccurate) {
  const FarClusters points(DType::Float32, 5e6, device());
  const NoGrad no_grad;
  const Graph& g = points.graph;
  auto below = compile([&] { return g.sum(g.src(points.x) - g.dst(g.max(g.src(points.x)))); });
  EXPECT_TRUE(agree(below(), below.original()()));
}

}  // namespace
}  // namespace edgefuse::testing
