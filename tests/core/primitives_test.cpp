#include <cmath>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

Tensor central_differences(const Case& test_case, const Tensors& inputs, const Tensor& varied) {
  constexpr double kStep = 1e-6;
  const Graph graph = sample_graph(Device::cpu());
  const auto total_at = [&](int64_t element, double value) {
    varied.mutable_data<double>()[element] = value;
    manual_seed(0);
    return weighted_total(test_case.function(inputs, graph)).item();
  };
  std::vector<double> slopes = varied.to_vector<double>();
  for (int64_t i = 0; i < varied.numel(); ++i) {
    const double value = slopes[i];
    slopes[i] = (total_at(i, value + kStep) - total_at(i, value - kStep)) / (2 * kStep);
    varied.mutable_data<double>()[i] = value;
  }
  return tensor(slopes, varied.shape());
}

TEST(Gradients, MatchFiniteDifferences) {
  for (const Case& test_case : cases()) {
    const Tensors expected = reference(test_case);
    const Tensors inputs = make_inputs(test_case.inputs, DType::Float64, Device::cpu());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor error = central_differences(test_case, inputs, inputs[i]) - expected[i + 1];
      EXPECT_LT(abs(error).flatten().max(0).item(), 1e-7) << test_case.name << ", input " << i;
      EXPECT_GT(abs(expected[i + 1]).sum().item(), 1e-3) << test_case.name << ", input " << i;
    }
  }
}

EDGEFUSE_DEVICE_SUITE(Primitives);

TEST_P(Primitives, AgreeWithFloat64OnTheCpu) {
  for (const Case& test_case : cases()) {
    const Tensors expected = reference(test_case);
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      const Tensors inputs = make_inputs(test_case.inputs, dtype, device());
      manual_seed(0);
      const Tensors actual =
          output_and_gradients(test_case.function, inputs, sample_graph(device()));
      EXPECT_TRUE(floats_are(dtype, actual)) << test_case.name;
      EXPECT_TRUE(agree_in_output_and_gradients(actual, expected)) << test_case.name;
    }
  }
}

TEST_P(Primitives, FloatFunctionsAreAccurateOverTheirRange) {
  const Tensor x = (arange(17001, device()) / 100 - 85).to(DType::Float32);
  const Tensor small = x / 1e4;
  const auto worst = [](const auto& function, const Tensor& input) {
    const Tensor exact = function(input.to(DType::Float64));
    return (abs(function(input) - exact) / (abs(exact) + 1e-300)).max(0).item();
  };
  for (const Tensor& input : {x, small}) {
    EXPECT_LT(worst([](const Tensor& t) { return exp(t); }, input), 4e-7);
    EXPECT_LT(worst([](const Tensor& t) { return tanh(t); }, input), 4e-7);
    EXPECT_LT(worst([](const Tensor& t) { return elu(t); }, input), 4e-7);
  }
  const auto edges = exp(tensor({-INFINITY, -200.F, 100.F, INFINITY, NAN}).to(device()));
  EXPECT_TRUE(identical(edges.slice(0, 0, 4), tensor({0.F, 0.F, INFINITY, INFINITY})));
  EXPECT_TRUE(std::isnan(edges.select(0, 4).item()));
}

TEST_P(Primitives, LargeProductsAgreeInEveryLayout) {
  const Case product{"", {{1300, 70}, {530, 70}, {530, 3}}, [](const Tensors& x, const Graph&) {
                       return matmul(linear(x[0], x[1]), x[2]);
                     }};
  const Tensors inputs = make_inputs(product.inputs, DType::Float32, device());
  const Tensors actual = output_and_gradients(product.function, inputs, {});
  EXPECT_TRUE(agree_in_output_and_gradients(actual, reference(product)));
  // A product by other means, since the reference shares the tiling.
  const Tensor corner = inputs[0].slice(0, 1290, 1300);
  EXPECT_TRUE(agree(linear(inputs[0], inputs[1]).slice(0, 1290, 1300),
                    (corner.unsqueeze(1) * inputs[1]).sum(-1)));
}

TEST_P(Primitives, AProductByBlocksIsABatchedOneInEveryLayout) {
  // So many rows that a CPU splits the sums of the transposed product.
  const Tensor a = randn({1100, 3, 20}, {.device = device()});
  const Tensor b = randn({1100, 3, 12}, {.device = device()});
  const Tensor blocks = randn({3, 20, 12}, {.device = device()});
  const auto by_blocks = [](const Tensor& x, const Tensor& y, const detail::Attributes& flags) {
    return detail::apply(detail::prim::kBlockMatmul, {x, y}, flags);
  };
  const Tensor expected = matmul(a.transpose(0, 1), blocks).transpose(0, 1);
  EXPECT_TRUE(agree(by_blocks(a, blocks, {}), expected));
  EXPECT_TRUE(agree(by_blocks(a, blocks.transpose(1, 2), {.transpose_b = true}), expected));
  EXPECT_TRUE(agree(by_blocks(a, b, {.transpose_a = true}),
                    matmul(a.transpose(0, 1).transpose(1, 2), b.transpose(0, 1))));
}

TEST_P(Primitives, LongSumsStayAccurate) {
  const Tensor tenths = full({100000, 2}, 0.1, {.device = device()});
  const Tensor expected = full({2}, 100000 * double{0.1F}, {.dtype = DType::Float64});
  EXPECT_TRUE(agree(tenths.sum(0), expected));
  const Relation hub(zeros({100000}, {DType::Int32, device()}), 1);
  EXPECT_TRUE(agree(segment_sum(tenths, hub).squeeze(0), expected));
}

TEST(CpuKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Tensors inputs = make_inputs({{3000, 300}, {40, 300}}, DType::Float32, Device::cpu());
  const auto run_on = [&](int threads) {
    set_num_threads(threads);
    return output_and_gradients(
        [](const Tensors& x, const Graph&) { return softmax(linear(x[0], x[1]), 0); }, inputs, {});
  };
  const int before = num_threads();
  const Tensors one = run_on(1);
  const Tensors three = run_on(3);
  set_num_threads(before);
  for (size_t i = 0; i < one.size(); ++i) EXPECT_TRUE(identical(one[i], three[i]));
}

}  // namespace
}  // namespace edgefuse::testing
