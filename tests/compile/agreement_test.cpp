#include <cmath>

#include <fmt/format.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

// The first call runs directly, and on a GPU the second is a replay.
template <class Run>
void expect_twice(Run run, const Tensors& expected, const std::string& name) {
  for (int call = 0; call < 2; ++call) {
    manual_seed(0);
    EXPECT_TRUE(agree_in_output_and_gradients(run(), expected)) << name << ", call " << call;
  }
}

void expect_step_agrees(const Case& test_case, const Graph& graph, DType dtype, Device device) {
  const Tensors exact = make_inputs(test_case.inputs, DType::Float64, Device::cpu());
  manual_seed(0);
  const Tensors expected = output_and_gradients(test_case.function, exact, graph);
  const Tensors inputs = make_inputs(test_case.inputs, dtype, device);
  const Graph edges = graph.to(device);
  expect_twice(compile([&] { return output_and_gradients(test_case.function, inputs, edges); }),
               expected, test_case.name);
}

// Low node numbers are hubs, on both sides, and many nodes have no edges.
Graph skewed_graph(int64_t nodes, int64_t edges) {
  manual_seed(2);
  return {(pow(rand({2, edges}), 6) * nodes).to(DType::Int64), nodes};
}

Case attention(int64_t nodes, int64_t heads, int64_t channels) {
  return {fmt::format("attention over {} x {} x {}", nodes, heads, channels),
          {{nodes, heads, channels}, {heads, channels}, {heads * channels}},
          [channels](const Tensors& x, const Graph& g) {
            const Tensor score =
                (tanh(g.src(x[0]) - g.dst(x[0])) * x[1]).sum(-1) / std::sqrt(channels);
            const Tensor alpha = dropout(g.softmax(score), 0.25);
            return elu(g.sum(alpha.unsqueeze(-1) * g.src(x[0])).flatten(1) + x[2]);
          }};
}

EDGEFUSE_BACKEND_SUITE(Compiled);

TEST_P(Compiled, EveryCaseAgreesWithFloat64) {
  for (const Case& test_case : cases()) {
    expect_step_agrees(test_case, sample_graph({}), DType::Float32, device());
  }
}

TEST_P(Compiled, EveryCaseAgreesInFloat64AndStaysDifferentiable) {
  if (GetParam() == "shim")
    GTEST_SKIP() << "the split into two programs is the same on every target";
  for (const Case& test_case : cases()) {
    const Tensors inputs = make_inputs(test_case.inputs, DType::Float64, device());
    const Graph graph = sample_graph(device());
    auto forward = compile([&] { return test_case.function(inputs, graph); });
    const Function compiled = [&](const Tensors&, const Graph&) { return forward(); };
    expect_twice([&] { return output_and_gradients(compiled, inputs, graph); },
                 reference(test_case), test_case.name);
    EXPECT_TRUE(floats_are(DType::Float64, {forward()})) << test_case.name;
  }
}

TEST_P(Compiled, HubsAndManyRowsAgree) {
  const Graph graph = skewed_graph(300, 1500);
  for (const auto& [heads, channels] : {std::pair{1, 1}, {8, 8}, {3, 7}, {1, 41}, {2, 64}}) {
    expect_step_agrees(attention(300, heads, channels), graph, DType::Float32, device());
  }
  expect_step_agrees(attention(300, 2, 12), graph, DType::Float64, device());
}

TEST_P(Compiled, VeryWideRowsAgree) {
  const int long_row = GetParam() == "shim" ? 2048 : 8192;  // Each lane is a fiber there.
  for (const auto& [heads, channels] : {std::pair{long_row / 256, 256}, {1, long_row}, {1, 1433}}) {
    expect_step_agrees(attention(6, heads, channels), sample_graph({}), DType::Float32, device());
  }
}

TEST_P(Compiled, AHubOfAHundredThousandNeighboursStaysAccurate) {
  const Tensor tenths = full({100000, 2}, 0.1, {.device = device()});
  const Relation hub(zeros({100000}, {DType::Int32, device()}), 1);
  auto sums =
      compile([&](const Tensor& x) { return cat({segment_sum(x, hub).squeeze(0), x.sum(0)}); });
  EXPECT_TRUE(agree(sums(tenths), full({4}, 100000 * double{0.1F}, {.dtype = DType::Float64})));
}

}  // namespace
}  // namespace edgefuse::testing
