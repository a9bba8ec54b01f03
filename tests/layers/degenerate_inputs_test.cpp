// Norms, losses and pooling on inputs that are constant, empty, or of an unusual shape.

#include <cmath>

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

std::vector<Tensor> copies_of_buffers(const Module& module) {
  std::vector<Tensor> copies;
  for (const auto& [name, buffer] : module.named_buffers()) copies.push_back(buffer.clone());
  return copies;
}

EDGEFUSE_DEVICE_SUITE(DegenerateInputs);

TEST_P(DegenerateInputs, LayerNormOfAConstantHasPyGsGradient) {
  LayerNorm norm(2);
  norm.to(device());
  const Tensor x = ones({2, 2}, {.device = device()}).set_requires_grad();
  const Tensor seed = tensor(std::vector{1.F, 2.F, 3.F, 6.F}, {2, 2}).to(device());
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    auto gradient = compile([&] { return grad((norm(x) * seed).sum(), {x})[0]; }, {.mode = mode});
    EXPECT_TRUE(agree(gradient(), (seed - 3) / 1e-5));
  }
}

TEST_P(DegenerateInputs, NormsOfNoRowsGiveNoRowsAndZeroGradients) {
  for (const Norm kind : {Norm::Batch, Norm::Layer, Norm::Graph}) {
    const auto norm = make_norm(kind, 2);
    norm->to(device());
    const std::vector<Tensor> before = copies_of_buffers(*norm);
    const Tensor out = (*norm)(zeros({0, 2}, {.device = device()}));
    EXPECT_EQ(out.shape(), (Shape{0, 2}));
    for (const Tensor& gradient : grad(out.sum(), norm->parameters()))
      EXPECT_TRUE(identical(gradient, zeros({2})));
    for (size_t i = 0; i < before.size(); ++i)
      EXPECT_TRUE(identical(norm->named_buffers()[i].tensor, before[i]));
  }
}

TEST_P(DegenerateInputs, EdgeConvWithBatchNormTakesAGraphWithNoEdges) {
  EdgeConv conv(mlp({4, 3, 3}));
  conv.to(device());
  const Graph graph(zeros({2, 0}, {DType::Int64, device()}), 5);
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    auto layer = compile(conv, {.mode = mode, .dynamic = Dynamic::On});
    EXPECT_TRUE(identical(layer(ones({5, 2}, {.device = device()}), graph), zeros({5, 3})));
  }
}

TEST_P(DegenerateInputs, CompiledBatchNormRefusesOneRowAndKeepsItsStatistics) {
  BatchNorm norm(2), reference(2);
  norm.to(device());
  reference.to(device());
  const NoGrad no_grad;
  auto fast = compile(norm, {.dynamic = Dynamic::On});
  const Tensor x = randn({5, 2}, {.device = device()});
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(agree(fast(x), reference(x)));
    EXPECT_TRUE(fails_with([&] { fast(x.slice(0, 0, 1)).sum().item(); }, {"2 rows or more"}));
  }
  EXPECT_TRUE(agree(copies_of_buffers(norm), copies_of_buffers(reference)));
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(DegenerateInputs, ALossWithNoKnownTargetIsZero) {
  const Tensor logits = ones({2, 3}, {.device = device()}).set_requires_grad();
  const Tensor unknown = full({2, 3}, NAN, like(logits)), weights = ones({3}, like(logits));
  const Tensor no_labels = zeros({0}, {DType::Int64, device()});
  const auto losses_and_gradient = [&] {
    const Tensor none = logits.slice(0, 0, 0);
    const Tensor losses =
        stack({mse_loss(logits, unknown), binary_cross_entropy_with_logits(logits, unknown),
               mse_loss(none, none.detach()), cross_entropy(none, no_labels),
               weighted_cross_entropy(none, no_labels, weights)});
    return cat({losses.detach(), grad(losses.sum(), {logits})[0].flatten()});
  };
  for (const Mode mode : {Mode::Eager, Mode::Captured})
    EXPECT_TRUE(identical(compile(losses_and_gradient, {.mode = mode})(), zeros({11})));
}

TEST_P(DegenerateInputs, PoolingReducesTheLastDimensionButOne) {
  const Tensor x = randn({3, 5, 2}, {.device = device()});
  EXPECT_TRUE(agree(global_add_pool(x), x.sum(1)));
  EXPECT_TRUE(agree(global_mean_pool(x), x.mean(1)));
  EXPECT_TRUE(agree(global_max_pool(x), x.max(1)));
  const Membership batch(tensor({0, 0, 1, 1, 1}).to(device()), 2);
  EXPECT_TRUE(agree(global_add_pool(x, batch),
                    stack({x.slice(1, 0, 2).sum(1), x.slice(1, 2, 5).sum(1)}, 1)));
  EXPECT_TRUE(fails_with([&] { Set2Set(2, 1)(x); }, {"[nodes, 2]"}));
}

TEST(HalfTypes, LossesOverManyRowsDoNotOverflow) {
  const Tensor zero = zeros({70'000, 2}, {DType::Float16});
  EXPECT_TRUE(identical(mse_loss(zero, zero + 10), full({}, 100, like(zero))));
  EXPECT_TRUE(identical(cross_entropy(zero, zeros({70'000}, {DType::Int64})),
                        full({}, std::log(2), like(zero))));
}

}  // namespace
}  // namespace edgefuse::testing
