#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

class LowPrecision : public OnEachBackend {
 protected:
  void TearDown() override { set_precision(Precision::Fp32); }
};
INSTANTIATE_TEST_SUITE_P(, LowPrecision, ::testing::Values("shim", "cuda"),
                         [](const auto& instance) { return instance.param; });

double relative_error(const Tensor& actual, const Tensor& expected) {
  return abs(actual - expected).flatten().max(0).item() / abs(expected).flatten().max(0).item();
}

// In bfloat16 itself, 256 + 1 is 256.
TEST_P(LowPrecision, AHubSumsBf16InFloat32) {
  constexpr int64_t kHubEdges = 6600;
  const Tensor sources = (rand({1, kHubEdges}) * 10).to(DType::Int64);
  const Graph star(cat({sources, sources * 0}).to(device()), 10);
  const Tensor x = zeros({10, 128}, {.device = device()});
  set_precision(Precision::Bf16);
  auto sum = compile([&] { return star.sum(star.src(cos(x))); });
  EXPECT_TRUE(identical(sum().select(0, 0), full({128}, kHubEdges, like(x))));
  EXPECT_NE(sum.explain().find("bfloat16[10, 128]"), std::string::npos);
}

TEST_P(LowPrecision, Bf16RoundsTemporariesAndKeepsResultsInFloat32) {
  const Graph graph = random_graph(200, 900, device());
  const Tensors x =
      make_inputs({{200, 136}, {128, 136}, {128}, {36, 128}}, DType::Float32, device());
  const auto network = [](const Tensors& v, const Graph& g) {
    return linear(tanh(g.mean(g.src(linear(v[0], v[1] / 8, v[2])))), v[3]);
  };
  auto step = compile([&] { return output_and_gradients(network, x, graph); });
  const Tensors exact = step();

  set_precision(Precision::Bf16);
  const Tensors rounded = step();
  for (size_t i = 0; i < exact.size(); ++i) {
    EXPECT_EQ(rounded[i].dtype(), DType::Float32);
    EXPECT_GT(relative_error(rounded[i], exact[i]), 1e-5) << i;
    EXPECT_LT(relative_error(rounded[i], exact[i]), 3e-2) << i;
  }
  EXPECT_NE(step.explain().find("bfloat16[200, 128]"), std::string::npos);
}

TEST_P(LowPrecision, AnOddWidthIsPaddedForTensorCores) {
  const Tensors x = make_inputs({{1024, 60}, {1024, 60}}, DType::Float32, device());
  const auto product = [](const Tensors& v, const Graph&) { return linear(v[0], v[1]); };
  const Graph unused = sample_graph(device());
  const Tensors exact = output_and_gradients(product, x, unused);
  set_precision(Precision::Tf32);
  auto step = compile([&] { return output_and_gradients(product, x, unused); });
  const Tensors padded = step();
  for (size_t i = 0; i < exact.size(); ++i)
    EXPECT_LT(relative_error(padded[i], exact[i]), 3e-3) << i;
  EXPECT_GT(std::ranges::count(step.report().buffers, Shape{1024, 64}), 0);
}

}  // namespace
}  // namespace edgefuse::testing
