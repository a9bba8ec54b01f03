// Inputs that have broken other frameworks' aggregations, in every mode and on every back end.

#include <cmath>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

constexpr Mode kModes[] = {Mode::Eager, Mode::Captured};

EDGEFUSE_BACKEND_SUITE(Aggregations);

TEST_P(Aggregations, ANodeWithNoInEdgesGetsExactlyZero) {
  const Relation targets(tensor({0, 1, 0}).to(device()), 3);
  for (const Mode mode : kModes) {
    auto reduce = compile(
        [&](const Tensor& x) {
          return std::tuple{segment_max(x, targets), segment_min(x, targets),
                            segment_mean(x, targets)};
        },
        {.mode = mode});
    const auto [max, min, mean] = reduce(tensor({-0.1F, -0.2F, -0.3F}).to(device()));
    EXPECT_TRUE(identical(max, tensor({-0.1F, -0.2F, 0.F})));
    EXPECT_TRUE(identical(min, tensor({-0.3F, -0.2F, 0.F})));
    EXPECT_TRUE(identical(mean, tensor({(-0.1F + -0.3F) / 2, -0.2F, 0.F})));
  }
}

TEST_P(Aggregations, AFactorThatNoEdgeReadsDoesNotLeak) {
  const Relation targets(tensor({0, 0}).to(device()), 2);
  for (const Mode mode : kModes) {
    auto scaled = compile(
        [&](const Tensor& x, const Tensor& scale) {
          return segment_sum(x * gather(scale, targets), targets);
        },
        {.mode = mode});
    EXPECT_TRUE(
        identical(scaled(tensor({1.F, 2.F}).to(device()), tensor({2.F, INFINITY}).to(device())),
                  tensor({6.F, 0.F})));
  }
}

TEST_P(Aggregations, TheFirstOfTiedMaximaTakesTheGradient) {
  const Relation targets(tensor({1, 0, 1, 1}).to(device()), 2);
  for (const Mode mode : kModes) {
    const Tensor x = tensor({2.F, 5.F, 7.F, 7.F}).to(device()).set_requires_grad();
    compile([&] { (segment_max(x, targets).sum() + 10 * x.max(0)).backward(); }, {.mode = mode})();
    EXPECT_TRUE(identical(x.grad(), tensor({0.F, 1.F, 11.F, 0.F})));
  }
}

TEST_P(Aggregations, SoftmaxSurvivesExtremeScores) {
  const Relation targets(tensor({0, 0, 1, 1, 2, 2}).to(device()), 3);
  for (const Mode mode : kModes) {
    const Tensor scores =
        tensor({1e4F, -1e4F, -1e4F, -1e4F, -INFINITY, -INFINITY}).to(device()).set_requires_grad();
    auto attend = compile(
        [&] {
          Tensor alpha = segment_softmax(scores, targets);
          segment_sum(alpha * arange(6, device()), targets).sum().backward();
          return alpha;
        },
        {.mode = mode});
    EXPECT_TRUE(identical(attend(), tensor({1.F, 0.F, 0.5F, 0.5F, 0.F, 0.F})));
    EXPECT_TRUE(identical(scores.grad(), tensor({0.F, 0.F, -0.25F, 0.25F, 0.F, 0.F})));
  }
}

TEST_P(Aggregations, AGraphMayHaveNoEdges) {
  const Graph graph(zeros({2, 0}, {DType::Int64, device()}), 4);
  for (const Mode mode : kModes) {
    const Tensor x = ones({4, 3}, {.device = device()}).set_requires_grad();
    auto layer = compile(
        [&] {
          const Tensor alpha = graph.softmax(graph.src(x).sum(1));
          const Tensor out = graph.aggregate(x, alpha) + graph.max(graph.src(x)) + 2 * x;
          out.sum().backward();
          return std::pair{out, alpha};
        },
        {.mode = mode});
    const auto [out, alpha] = layer();
    EXPECT_TRUE(identical(out, full({4, 3}, 2)));
    EXPECT_EQ(alpha.shape(), Shape{0});
    EXPECT_TRUE(identical(x.grad(), full({4, 3}, 2)));
  }
}

TEST(LargeTensors, AreRightToTheLastRow) {
  if (!Device::cuda_available()) GTEST_SKIP() << "no GPU; this needs 26 GiB";
  constexpr int64_t kRows = (int64_t{1} << 18) + 3;
  constexpr int64_t kWidth = 8192;
  const Device gpu = Device::cuda();
  const Tensor x =
      arange(kRows, gpu).to(DType::Float32).unsqueeze(1).expand({kRows, kWidth}).clone();
  const Graph graph(tensor(std::vector{kRows - 1, kRows - 1}, {2, 1}).to(gpu), kRows);
  for (const Mode mode : kModes) {
    auto layer = compile([&] { return graph.sum(graph.src(x)) + x; }, {.mode = mode});
    EXPECT_EQ(layer().slice(0, kRows - 2, kRows).min(1).to_vector<int64_t>(),
              (std::vector{kRows - 2, 2 * (kRows - 1)}));
  }
}

}  // namespace
}  // namespace edgefuse::testing
