#include <algorithm>
#include <cmath>
#include <limits>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/reductions.h>

#include "compile/backends.h"
#include "compile/edge_mlp.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

using enum DType;

EDGEFUSE_BACKEND_SUITE(Halves);

TEST(HalfTypes, PromoteAsInPyTorch) {
  const Tensor half = ones({2}, {Float16}), brain = ones({2}, {BFloat16});
  EXPECT_EQ((half * 0.1 + 3).dtype(), Float16);
  EXPECT_EQ((brain / arange(2)).dtype(), BFloat16);
  EXPECT_EQ(exp(brain).dtype(), BFloat16);
  EXPECT_EQ((half + brain).dtype(), Float32);
  EXPECT_EQ(cat({half, brain}).dtype(), Float32);
  EXPECT_EQ((half + ones({2}, {Float64})).dtype(), Float64);
  EXPECT_EQ(randn({2}, {BFloat16}).dtype(), BFloat16);
  EXPECT_TRUE(fails_with([&] { matmul(half, ones({2, 2})); }, {"float16", "float32"}));
}

// The expected values are PyTorch's.
TEST_P(Halves, RoundToTheNearestAndTiesToEven) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto expect = [&](DType dtype, const std::vector<float>& given,
                          const std::vector<float>& rounded) {
    const Tensor x = tensor(given).to(device());
    const auto both_ways = [dtype](const Tensor& y) {
      return std::pair(y.to(dtype), y.to(dtype).to(Float64));
    };
    for (const auto& [narrow, wide] : {both_ways(x), compile(both_ways)(x)}) {
      EXPECT_EQ(narrow.to_vector<float>(), rounded);
      EXPECT_EQ(wide.to_vector<float>(), rounded);
    }
    EXPECT_TRUE(std::isnan(full({1}, NAN, like(x)).to(dtype).item()));
  };
  expect(Float16, {2049, 2051, -65519, 65520, 0x1p-25F, 0x3p-25F, 0x1.ffcp-15F, -kInfinity},
         {2048, 2052, -65504, kInfinity, 0, 0x1p-23F, 0x1p-14F, -kInfinity});
  expect(BFloat16, {257, 259, -0x1.ffp127F}, {256, 260, -kInfinity});
}

// In its own type, a sum of ones would stop growing at 2,048 or 256, and a mean's would overflow.
TEST_P(Halves, SumInFloat32) {
  const Relation hub(zeros({4096}, {Int32, device()}), 1);
  for (const DType dtype : {Float16, BFloat16}) {
    const auto sums = [&](const Tensor& x) {
      return cat({segment_sum(x, hub).squeeze(0), matmul(x.transpose(), x).select(0, 0),
                  (x * 64).mean(0), segment_mean(x * 64, hub).squeeze(0)});
    };
    const Tensor x = ones({4096, 1}, {dtype, device()}),
                 expected = tensor(std::vector<float>{4096, 4096, 64, 64}).to(dtype);
    EXPECT_TRUE(identical(sums(x), expected));
    EXPECT_TRUE(identical(compile(sums)(x), expected));
  }
}

TEST_P(Halves, UniformDrawsStayBelowOne) {
  for (const DType dtype : {Float16, BFloat16}) {
    const Tensor x = zeros({50'000}, {dtype, device()});
    EXPECT_LT(rand(x.shape(), like(x)).max(0).item(), 1);
    EXPECT_LT(compile([&] { return rand_like(x).max(0); })().item(), 1);
  }
}

TEST_P(Halves, CompiledCodeIsAsAccurateAsEagerAndKeepsThemNarrow) {
  const Graph graph = random_graph(200, 600, device());
  // The last is too large for a tile kernel.
  for (const auto& [dtype, width, hidden] :
       {std::tuple{Float16, 40, 50}, {BFloat16, 64, 64}, {BFloat16, 8, 520}}) {
    const Case mlp = edge_mlp(200, 600, width, hidden);
    Tensors narrow, wide;
    for (const Tensor& input : make_inputs(mlp.inputs, Float32, device())) {
      narrow.push_back(input.detach().to(dtype).set_requires_grad());
      wide.push_back(narrow.back().detach().to(Float64).set_requires_grad());
    }
    const auto step_on = [&](const Tensors& inputs) {
      const Tensor output = mlp.function(inputs, graph);
      Tensors results = grad(sin(output).sum(), inputs);
      results.push_back(output.detach());
      return results;
    };
    auto compiled = compile([&] { return step_on(narrow); });
    const auto seeded = [](auto&& step) { return manual_seed(0), step(); };
    const Tensors exact = seeded([&] { return step_on(wide); }),
                  eager = seeded([&] { return step_on(narrow); }), fused = seeded(compiled);
    EXPECT_TRUE(floats_are(dtype, fused));
    for (size_t i = 0; i < exact.size(); ++i) {
      const double error = norm(eager[i] - exact[i]).item();
      EXPECT_LT(error, (dtype == Float16 ? 5e-3 : 4e-2) * norm(exact[i]).item())
          << width << ", result " << i;
      EXPECT_LT(norm(fused[i] - exact[i]).item(), 1.5 * error) << width << ", result " << i;
    }
    EXPECT_TRUE(contains(compiled.explain(), std::string(to_string(dtype)) + "[200, "));
  }
}

// Without a GPU, building the kernels is slow, so only some cases are compiled.
TEST_P(Halves, EveryCaseTakesThem) {
  const Graph graph = sample_graph(device());
  for (int number = 0; const Case& test_case : cases()) {
    Tensors inputs;
    for (const Tensor& input : make_inputs(test_case.inputs, Float32, device()))
      inputs.push_back(input.detach().to(Float16).set_requires_grad());
    const auto step = [&] { return output_and_gradients(test_case.function, inputs, graph); };
    manual_seed(0);
    const Tensors eager = step();
    for (size_t i = 1; i < eager.size(); ++i)
      EXPECT_EQ(eager[i].dtype(), Float16) << test_case.name;
    if (!device().is_cuda() && number++ % 10 != 0) continue;
    manual_seed(0);
    const Tensors fused = compile(step)();
    for (size_t i = 0; i < eager.size(); ++i) {
      ASSERT_EQ(fused[i].dtype(), eager[i].dtype()) << test_case.name;
      const Tensor expected = eager[i].to(Float64);
      EXPECT_LE(norm(fused[i] - expected).item(), 1e-2 * (1 + norm(expected).item()))
          << test_case.name << ", result " << i;
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
