#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/own_kernel.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

const PointwiseOp kSwish("swish", {"x", "beta"}, "x * sigmoid(beta * x)",
                         [](const Tensors& in, const Tensor& out, const Tensor& grad,
                            size_t which) {
                           const Tensor gate = sigmoid(in[1] * in[0]);
                           return grad * (which == 0 ? gate + in[1] * out * (1 - gate)
                                                     : in[0] * out * (1 - gate));
                         });

// Reverses the order of all elements, and so is its own gradient.
const OpaqueOp& reverse() {
  static const OpaqueOp op(
      "reverse", [](const Tensors& in) { return OpaqueOp::Result{in[0].shape()}; },
      [](const Tensors& in, const Tensor& out) {
        const float* from = in[0].data<float>();
        if (out.device().is_cuda()) {
          reverse_on_gpu(from, out.mutable_data<float>(), out.numel(), out.device().stream());
        } else {
          std::reverse_copy(from, from + out.numel(), out.mutable_data<float>());
        }
      },
      [](const Tensors&, const Tensor&, const Tensor& grad, size_t) { return reverse()({grad}); });
  return op;
}

EDGEFUSE_DEVICE_SUITE(CustomOps);

TEST_P(CustomOps, APointwiseOpFusesAndCanBeDifferentiatedTwice) {
  const auto forces_of = [](const auto& activation) -> Function {
    return [activation](const Tensors& x, const Graph& g) {
      const Tensor energy = sin(g.sum(activation(g.src(x[0]) - g.dst(x[0]), x[1]))).sum();
      return grad(energy, {x[0]}, {.create_graph = true})[0];
    };
  };
  const Function custom =
      forces_of([](const Tensor& x, const Tensor& beta) { return kSwish({x, beta}); });
  const Function composed =
      forces_of([](const Tensor& x, const Tensor& beta) { return x * sigmoid(beta * x); });
  const Graph graph = sample_graph(device());
  const Tensors x = make_inputs({{6, 4}, {4}}, DType::Float64, device());
  const Tensors expected = output_and_gradients(composed, x, graph);
  EXPECT_TRUE(agree_in_output_and_gradients(output_and_gradients(custom, x, graph), expected));
  EXPECT_TRUE(agree_in_output_and_gradients(
      compile([&] { return output_and_gradients(custom, x, graph); })(), expected));

  const NoGrad no_grad;
  auto layer = compile([&] { return graph.sum(kSwish({graph.src(x[0]) * 2, x[1]})) + 1; });
  layer();
  EXPECT_EQ(layer.report().kernels.size(), 1);
}

TEST_P(CustomOps, AnOpaqueOpRunsBetweenFusedKernelsAndIsCaptured) {
  const Tensor backwards = 11 - arange(12, device());
  const Function custom = [](const Tensors& x, const Graph&) {
    return exp(reverse()({sin(x[0])}));
  };
  const Function composed = [&](const Tensors& x, const Graph&) {
    return exp(sin(x[0]).rows(backwards));
  };
  const Tensors x = make_inputs({{12}}, DType::Float32, device());
  const Graph unused;
  auto step = compile([&] { return output_and_gradients(custom, x, unused); });
  for (int call = 0; call < 3; ++call) {
    x[0].assign(x[0] + 0.25);
    const Tensors expected = output_and_gradients(composed, x, {});
    EXPECT_TRUE(agree_in_output_and_gradients(step(), expected));
    EXPECT_TRUE(agree_in_output_and_gradients(output_and_gradients(custom, x, {}), expected));
  }
  EXPECT_EQ(std::ranges::count(step.report().kernels, "reverse"), 2);
  EXPECT_EQ(step.report().captures, device().is_cuda() ? 1 : 0);
}

TEST_P(CustomOps, AKernelThatThrowsLeavesTheFunctionUsable) {
  static int calls = 0;
  calls = 0;
  const OpaqueOp flaky(
      "flaky", [](const Tensors& in) { return OpaqueOp::Result{in[0].shape()}; },
      [](const Tensors& in, const Tensor& out) {
        if (++calls == 2) in[0].sum(5);  // On a GPU, that is in the middle of a capture.
        out.assign(in[0] * 2);
      });
  auto step = compile([&](const Tensor& x) { return flaky({x + 1}) + 1; });
  const Tensor x = ones({3}, {.device = device()});
  EXPECT_TRUE(identical(step(x), x * 5));
  EXPECT_TRUE(fails_with([&] { step(x); }, {"sum: dimension 5"}));
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(identical(step(x * 2), x * 7));
}

TEST(OpaqueOps, MayHaveState) {
  float calls = 0;
  const OpaqueOp next(
      "next", [](const Tensors&) { return OpaqueOp::Result{{1}}; },
      [&](const Tensors&, const Tensor& out) { *out.mutable_data<float>() = ++calls; });
  const Tensor index = arange(3);
  auto step = compile([&] { return next({index}) + next({index}); });
  EXPECT_EQ(step().item(), 3);
  EXPECT_EQ(step().item(), 7);
}

TEST(CustomGradients, ThatCouldGoStaleAreRefused) {
  const auto backward_with = [](const std::function<Tensor(const Tensor&)>& rule) {
    const PointwiseOp op(
        "op", {"x"}, "x",
        [rule](const Tensors&, const Tensor&, const Tensor& grad, size_t) { return rule(grad); });
    const auto slope = [&](const Tensor& x) { return grad(op({x}).sum(), {x})[0]; };
    return compile(slope, {.dynamic = Dynamic::On})(ones({4}).set_requires_grad());
  };
  const Tensor factor = ones({});
  EXPECT_TRUE(identical(backward_with([](const Tensor& g) { return g * g.mean(0); }), ones({4})));
  EXPECT_TRUE(fails_with([&] { backward_with([&](const Tensor& g) { return g * factor; }); },
                         {"closes over"}));
  EXPECT_TRUE(fails_with([&] { backward_with([](const Tensor& g) { return dropout(g, 0.5); }); },
                         {"random"}));
  EXPECT_TRUE(fails_with([&] { backward_with([](const Tensor& g) { return g / g.size(0); }); },
                         {"row count"}));
}

TEST(CustomOpErrors, NameTheirCause) {
  EXPECT_TRUE(fails_with([] { PointwiseOp("a b", {"x"}, "x"); }, {"'a b'", "identifier"}));
  EXPECT_TRUE(fails_with([] { PointwiseOp("f", {"x); //"}, "x"); }, {"identifier"}));
  EXPECT_TRUE(fails_with([] { kSwish({ones({2})}); }, {"swish", "2 operands"}));
  EXPECT_TRUE(fails_with([] { kSwish({ones({2}), arange(2)}); }, {"swish", "int64"}));
  EXPECT_TRUE(
      fails_with([] { PointwiseOp("typo", {"x"}, "x + missing")({ones({2})}); }, {"missing"}));
  const PointwiseOp wrong(
      "wrong", {"x"}, "x",
      [](const Tensors&, const Tensor&, const Tensor& grad, size_t) { return grad.sum(); });
  EXPECT_TRUE(fails_with([&] { wrong({ones({2}).set_requires_grad()}).sum().backward(); },
                         {"wrong", "float32[2]", "float32[]"}));
}

}  // namespace
}  // namespace edgefuse::testing
