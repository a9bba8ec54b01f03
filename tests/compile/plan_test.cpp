#include <algorithm>
#include <atomic>
#include <set>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/target.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kPlanNodes = 400;
constexpr int64_t kPlanEdges = 3001;

Graph plan_graph(Device device) { return random_graph(kPlanNodes, kPlanEdges, device); }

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
  const Graph graph = plan_graph(device());
  const Tensors x = make_inputs({{kPlanNodes, 4, 8}, {4, 8}, {32}}, DType::Float32, device());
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
    EXPECT_LT(numel(shape), kPlanNodes * 32 + 1) << to_string(shape);
  }
}

// The widths of the buffers that have a row for each edge, forward and backward.
std::multiset<int64_t> edge_buffers(const Case& layer, Device device, int opt_level = 3) {
  const Graph graph = plan_graph(device);
  const Tensors x = make_inputs(layer.inputs, DType::Float64, device);
  auto step = compile([&] { return output_and_gradients(layer.function, x, graph); },
                      {.opt_level = opt_level});
  EXPECT_TRUE(agree_in_output_and_gradients(step(), output_and_gradients(layer.function, x, graph)))
      << layer.name;
  std::multiset<int64_t> widths;
  for (const Shape& shape : step.report().buffers) {
    if (!shape.empty() && shape[0] == kPlanEdges) widths.insert(numel(shape) / kPlanEdges);
  }
  return widths;
}

TEST_P(Plan, GatesAndPerChannelSoftmaxKeepNothingForEdges) {
  const Case gated{"gated", {{kPlanNodes, 8}, {8, 8}}, [](const Tensors& x, const Graph& g) {
                     const Tensor gate = sigmoid(g.dst(linear(x[0], x[1])) + g.src(x[0]));
                     return g.sum(gate * g.src(x[0])) / (g.sum(gate) + 1e-3);
                   }};
  const Case per_channel{
      "per channel", {{kPlanNodes, 8}, {}}, [](const Tensors& x, const Graph& g) {
        const Tensor message = relu(g.src(x[0])) + 0.1;
        return g.sum(g.softmax(message * x[1]) * message);
      }};
  EXPECT_TRUE(edge_buffers(gated, device()).empty());
  EXPECT_TRUE(edge_buffers(per_channel, device()).empty());
  EXPECT_FALSE(edge_buffers(gated, device(), 0).empty());
}

TEST_P(Plan, ALinearMapOfEndpointsMovesAheadOfTheGather) {
  const Case edge_conv{
      "edge conv", {{kPlanNodes, 5}, {7, 10}, {7}}, [](const Tensors& x, const Graph& g) {
        const Tensor pair = cat({g.dst(x[0]), g.src(x[0]) - g.dst(x[0])}, 1);
        return g.mean(tanh(linear(pair, x[1], x[2])));
      }};
  EXPECT_TRUE(edge_buffers(edge_conv, device()).empty());
  EXPECT_TRUE(edge_buffers(edge_conv, device(), 1).contains(10));
}

TEST_P(Plan, AnEdgeMlpKeepsOnlyItsMatmulsOperandsAndResults) {
  const auto mlp = [](const Tensors& x, const Graph& g) {
    const Tensor hidden = tanh(linear(cat({g.dst(x[0]), g.src(x[0])}, 1), x[1]));
    return g.sum(sigmoid(linear(hidden, x[2], x[3])));
  };
  // The second layer's input and output, and the gradient by each.
  const Case wide{"wide", {{kPlanNodes, 5}, {40, 10}, {36, 40}, {36}}, mlp};
  EXPECT_EQ(edge_buffers(wide, device()), (std::multiset<int64_t>{36, 36, 40, 40}));
  // A matmul this small is fused, which spares one of them.
  const Case narrow{"narrow", {{kPlanNodes, 5}, {7, 10}, {3, 7}, {3}}, mlp};
  EXPECT_EQ(edge_buffers(narrow, device()), (std::multiset<int64_t>{3, 7, 7}));
}

TEST_P(Plan, ALinearMapStaysOnEdgesThatAreFewerThanTheirSources) {
  const Tensor weight = rand({40, 40}, {.device = device()});
  auto fast =
      compile([&](const Tensor& x,
                  const Graph& graph) { return graph.sum(relu(linear(graph.src(x), weight))); },
              {.dynamic = Dynamic::On});
  const Tensor ends = stack({random_integers({501}, 50000), random_integers({501}, 100)});
  fast(rand({50000, 40}, like(weight)), Graph(ends.to(device()), 50000, 100));
  for (const Shape& shape : fast.report().buffers)
    EXPECT_LT(numel(shape), 50000 * 40) << to_string(shape);
}

TEST_P(Plan, AResidualStreamOnEdgesCostsInStepWithItsDepth) {
  const Graph graph = plan_graph(device());
  const auto ops_a_block = [&](int blocks) {
    const Tensors x = make_inputs({{kPlanEdges, 40}, {40, 40}}, DType::Float32, device());
    auto step = compile([&] {
      Tensor edges = x[0], nodes = graph.sum(edges);
      for (int block = 0; block < blocks; ++block) {
        const Tensor change = tanh(linear(edges, x[1]) + graph.src(nodes));
        edges = edges + change;
        nodes = graph.mean(change);
      }
      return grad(nodes.sum(), x);
    });
    step();
    // Each kernel lists its additions, those that it computes again too.
    const std::string plan = step.explain();
    int additions = 0;
    for (size_t at = 0; (at = plan.find("add x", at + 1)) != std::string::npos;)
      additions += std::stoi(plan.substr(at + 5));
    return static_cast<double>(additions) / blocks;
  };
  EXPECT_LT(ops_a_block(16), 1.5 * ops_a_block(6));
}

TEST_P(Plan, AttentionInRowsAndScatterFusesAsWellWithPruning) {
  const Tensor ends = random_integers({2, 900}, kPlanNodes).to(device());
  const Tensor from = ends.select(0, 0).clone(), to = ends.select(0, 1).clone(),
               picked = tensor({4, 9, 77}).to(device());
  const Tensor features = rand({kPlanNodes, 40}, {.device = device()}),
               weight = rand({40, 40}, like(features)) / 40;
  const auto attend = [&] {
    const Tensor x = linear(features, weight);
    const Tensor scores = (x.rows(from) * x.rows(to)).sum(1).unsqueeze(1);
    const Tensor weights = exp(scores - scatter(scores, to, kPlanNodes, Aggregation::Max).rows(to));
    const Tensor shares = weights / scatter(weights, to, kPlanNodes).rows(to);
    return scatter(shares * x.rows(from), to, kPlanNodes).rows(picked);
  };
  const NoGrad no_grad;
  auto pruned = compile(attend), whole = compile(attend, {.prune = false});
  EXPECT_TRUE(agree(pruned(), attend()));
  whole();
  EXPECT_TRUE(pruned.report().pruned);
  EXPECT_EQ(sweeps_in(pruned.report()), 1) << pruned.explain();
  EXPECT_LE(pruned.report().kernels.size(), whole.report().kernels.size());
}

TEST(Sharing, KernelsThatDifferInADrawOrAColumnAreOne) {
  std::atomic<int> built = 0;
  detail::Target counting = detail::cpu_target();
  counting.build = [&, build = counting.build](const detail::KernelSource& source) {
    return ++built, build(source);
  };
  const detail::TargetOverride counted(counting);
  const Graph graph = plan_graph({});
  const Tensor wide = rand({kPlanNodes, 6 * 8}), start = rand({kPlanNodes, 8});
  const auto layers = [&] {
    Tensor h = start;
    for (int64_t layer = 0; layer < 6; ++layer)
      h = dropout(graph.aggregate(h) + wide.slice(1, 8 * layer, 8 * layer + 8), 0.5);
    return h;
  };
  manual_seed(0);
  const Tensor expected = layers();
  manual_seed(0);
  EXPECT_TRUE(agree(compile(layers)(), expected));
  EXPECT_LE(built, 2) << "all but the last are one";
}

TEST_P(Plan, TemporariesShareMemory) {
  // In float64 the products are the library's, so each result is in memory.
  const Tensor weight = rand({256, 256}, {.dtype = DType::Float64, .device = device()}) / 128;
  const auto chain = [&](Tensor x) {
    for (int layer = 0; layer < 8; ++layer) x = tanh(matmul(x, weight));
    return x;
  };
  const Tensor x = rand({2048, 256}, like(weight));
  auto fast = compile(chain);
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(agree(fast(x), chain(x)));
  EXPECT_EQ(fast.report().arena_bytes, 2 * x.numel() * 8);
}

TEST_P(Plan, CopiesTheSmallerOfTwoUpdatesThatReadEachOther) {
  const Tensor few = arange(4, device()), many = zeros({kPlanNodes}, like(few));
  for (const bool meets_the_small_first : {false, true}) {
    const Tensor small = rand({4, 8}, {.device = device()});
    const Tensor large = rand({kPlanNodes, 8}, like(small));
    const auto next = [&](bool of_small) {
      return of_small ? small * 2 + large.rows(few) : large * 2 + small.rows(many);
    };
    const Tensor next_small = next(true), next_large = next(false);
    auto step = compile([&] {
      const Tensor first = next(meets_the_small_first), second = next(!meets_the_small_first);
      small.assign(meets_the_small_first ? first : second);
      large.assign(meets_the_small_first ? second : first);
    });
    step();
    EXPECT_TRUE(identical(small, next_small));
    EXPECT_TRUE(identical(large, next_large));
    EXPECT_LT(step.report().arena_bytes, large.numel() * 4) << meets_the_small_first;
  }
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
