#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kNodes = 400;
constexpr int64_t kEdges = 3001;

Graph random_graph(Device device) {
  return {(rand({2, kEdges}) * kNodes).to(DType::Int64).to(device), kNodes};
}

int64_t sweeps_in(const CompileReport& report) {
  return std::ranges::count_if(report.kernels, [](const std::string& name) {
    return name.find("segment") != std::string::npos;
  });
}

EDGEFUSE_DEVICE_SUITE(Plan);

TEST_P(Plan, PointwiseFunctionsAreOneKernel) {
  const Tensor x = rand({33, 7}, {.device = device()});
  auto waves = compile([](const Tensor& a, const Tensor& b) { return sin(a) + cos(b); });
  auto affine = compile([](const Tensor& a) { return a * 2 + 1; });
  EXPECT_TRUE(agree(waves(x, x * 3), sin(x) + cos(x * 3)));
  EXPECT_TRUE(identical(affine(x), x * 2 + 1));
  EXPECT_EQ(waves.report().kernels.size(), 1);
  EXPECT_EQ(affine.report().kernels.size(), 1);
  EXPECT_EQ(affine.report().arena_bytes, 0);
}

TEST_P(Plan, AttentionIsOneSweepKernelForwardAndTwoBackward) {
  const Graph graph = random_graph(device());
  const Tensors x = make_inputs({{kNodes, 4, 8}, {4, 8}, {32}}, DType::Float32, device());
  auto layer = compile([&] {
    const Tensor score = (tanh(graph.src(x[0]) - graph.dst(x[0])) * x[1]).sum(-1);
    const Tensor alpha = dropout(graph.softmax(score), 0.5);
    return elu(graph.aggregate(x[0], alpha).flatten(1) + x[2]);
  });
  {
    const NoGrad no_grad;
    layer();
    EXPECT_EQ(sweeps_in(layer.report()), 1);
  }
  layer();
  EXPECT_EQ(sweeps_in(layer.report()), 3);
  for (const Shape& shape : layer.report().buffers) {
    EXPECT_LT(numel(shape), kNodes * 32 + 1) << to_string(shape);
  }
}

TEST_P(Plan, TemporariesShareMemory) {
  const Tensor weight = rand({256, 256}, {.device = device()}) / 128;
  const auto chain = [&](Tensor x) {
    for (int layer = 0; layer < 8; ++layer) x = tanh(matmul(x, weight));
    return x;
  };
  const Tensor x = rand({2048, 256}, like(weight));
  auto fast = compile(chain);
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(agree(fast(x), chain(x)));
  EXPECT_EQ(fast.report().arena_bytes, 2 * x.numel() * 4);
}

TEST(Capture, ACallIsOneGraphLaunch) {
  if (!Device::cuda_available()) GTEST_SKIP() << "no GPU";
  const Device gpu = Device::cuda();
  const Tensor x = rand({50, 50}, {.device = gpu});
  for (const Mode mode : {Mode::Fused, Mode::Captured}) {
    auto step = compile([&] { return tanh(matmul(x, x)).sum(); }, {.mode = mode});
    step();
    const DeviceStats before = device_stats(gpu);
    for (int call = 0; call < 5; ++call) step();
    const DeviceStats after = device_stats(gpu);
    EXPECT_EQ(after.graph_launches - before.graph_launches, mode == Mode::Captured ? 5 : 0);
    EXPECT_EQ(after.kernels - before.kernels, 5 * std::ssize(step.report().kernels));
    EXPECT_EQ(step.report().captures, mode == Mode::Captured ? 1 : 0);
  }
}

}  // namespace
}  // namespace edgefuse::testing
