// What spares launches on a GPU.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_BACKEND_SUITE(Launches);

TEST_P(Launches, ASweepGoesOnWithWhatNeedsOnlyItsOwnRows) {
  const NoGrad no_grad;
  const Tensors v = make_inputs({{3, 16}, {3}}, DType::Float32, device());
  const auto layer = [&](const Tensor& x, const Graph& g) {
    const Tensor logits = linear(tanh(g.sum(g.src(x))), v[0]);
    return std::vector{logits, (logits * v[1]).sum(1)};
  };
  auto compiled = compile(layer, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const auto& [nodes, edges] : {std::pair{70, 300}, {3, 700}, {33, 0}}) {
    const Graph graph = random_graph(nodes, edges, device());
    const Tensor x = randn({nodes, 16}, {.device = device()});
    EXPECT_TRUE(agree(compiled(x, graph), layer(x, graph))) << nodes;
  }
  EXPECT_EQ(contains(compiled.explain(), "each block takes its rows through"), GetParam() != "cpu");
}

TEST_P(Launches, WhatNeedsOtherRowsWaitsForTheNext) {
  const NoGrad no_grad;
  const Graph graph = random_graph(200, 600, device());
  const Tensors v = make_inputs({{200, 32}, {7, 32}}, DType::Float32, device());
  const Tensor others = remainder(arange(200, device()) + 101, 200);
  const auto layer = [&] { return linear(tanh(graph.sum(graph.src(v[0]))).rows(others), v[1]); };
  auto compiled = compile(layer);
  EXPECT_TRUE(agree(compiled(), layer()));
}

TEST_P(Launches, ASmallResultAndItsTransposeComeFromOneKernel) {
  const auto both = [](const Tensor& x) {
    const Tensor y = exp(x);
    return std::vector{y, y.transpose()};
  };
  for (const Shape& shape : {Shape{37, 12}, {8, 301}}) {
    const Tensor x = randn(shape, {.device = device()});
    auto compiled = compile(both);
    EXPECT_TRUE(agree(compiled(x), both(x)));
    if (GetParam() == "cpu") continue;
    EXPECT_EQ(compiled.report().kernels.size(), 1);
  }
}

TEST_P(Launches, RepeatedCallsDoWhatSingleOnesDo) {
  if (GetParam() == "shim") GTEST_SKIP() << "it captures nothing";
  for (const bool accumulates : {false, true}) {
    const auto after = [&](bool repeats) {
      manual_seed(3);
      const Tensor weight = randn({5, 5}, {.device = device()}).set_requires_grad();
      const detail::Body step = [&](const std::vector<detail::Argument>& /*none*/) {
        const Tensor loss = sin(dropout(weight, 0.5)).sum();
        if (accumulates) loss.backward();
        const Tensor change = accumulates ? weight.grad() : grad(loss, {weight})[0];
        const NoGrad no_grad;
        weight.assign(weight - change / 64);
        return Tensors();
      };
      detail::Dispatcher calls({.mode = Mode::Captured});
      if (repeats) calls.repeat(step, {}, 29);
      for (int call = 0; !repeats && call < 29; ++call) calls.call(step, {});
      return weight.detach() + rand({5, 5}, {.device = device()});
    };
    EXPECT_TRUE(identical(after(true), after(false))) << accumulates;
  }
}

}  // namespace
}  // namespace edgefuse::testing
