// Gradients across the boundary of a compiled function are eager mode's, or an error.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

Tensor leaf(double value, Device device) {
  return full({2}, value, {.device = device}).set_requires_grad();
}

EDGEFUSE_DEVICE_SUITE(Histories);

TEST_P(Histories, AnUnusedResultAddsNothing) {
  for (const int used : {1, 2, 3}) {
    const auto gradients = [&](Mode mode) {
      const Tensor w = leaf(used == 3 ? 1 : 0, device());  // At 0, the norm's gradient is NaN.
      const Tensor u = leaf(5, device());
      const Tensors out = compile(
          [&] { return Tensors{w.sum(), (u * w).sum(), sqrt((w * w).sum())}; }, {.mode = mode})();
      Tensor total = out[0];
      for (int i = 1; i < used; ++i) total = total + out[i];
      total.backward();
      EXPECT_EQ(u.grad().defined(), used > 1);
      return w.grad();
    };
    EXPECT_TRUE(agree(gradients(Mode::Captured), gradients(Mode::Eager))) << used;
  }
}

TEST_P(Histories, AGradientInsideSpendsOnlyTheHistoryThatItCrosses) {
  const Tensor w = leaf(2, device());
  auto perturbed = compile([&](const Tensor& input) {
    const Tensor x = input.detach().set_requires_grad();
    Tensor first = (x * w).sum();
    const Tensor slope = grad(first, {x})[0];
    return std::pair{first, ((input + slope) * w).sum()};
  });
  const auto [first, second] = perturbed(ones({2}, like(w)));
  (second + w.sum()).backward();
  EXPECT_TRUE(identical(w.grad(), full({2}, 4)));
  EXPECT_TRUE(fails_with([&, spent = first] { (spent + w.sum()).backward(); }, {"freed"}));
}

TEST_P(Histories, AGradientInsideIsNeverPartial) {
  auto force = compile([](const Tensor& position, const Tensor& other) {
    return grad((position * other).sum(), {position})[0];
  });
  const Tensor position = leaf(1, device());
  EXPECT_TRUE(identical(force(position, leaf(3, device()) * 2), full({2}, 6)));
  EXPECT_TRUE(fails_with([&] { force(position, position * 3); }, {"history made outside"}));
  EXPECT_TRUE(fails_with([&] { force(position, position); }, {"another name"}));
}

TEST_P(Histories, ManyCallsMayWaitWithoutACaptureEach) {
  const Tensor w = leaf(1, device());
  auto cell = compile(
      [&](const Tensor& x) { return exp(matmul(x.unsqueeze(0), x.unsqueeze(1)).sum() * w * -1); });
  const auto unrolled = [&](auto& function) {
    Tensor total = zeros({}, like(w));
    for (int step = 0; step < 30; ++step) total = total + function(w * (step / 40.0)).sum();
    return grad(total, {w})[0];
  };
  EXPECT_TRUE(agree(unrolled(cell), unrolled(cell.original())));
  EXPECT_LT(cell.report().captures, 16);
}

TEST(FailedCalls, LoseNoAccumulatedGradient) {
  const Tensor w = leaf(1, {});
  auto accumulate = compile([&](const Tensor& index) { w.rows(index).sum().backward(); });
  for (int call = 0; call < 2; ++call) accumulate(tensor({0}));
  EXPECT_TRUE(fails_with([&] { accumulate(tensor({2})); }, {"[0, 2)"}));
  EXPECT_TRUE(identical(w.grad(), tensor({2.F, 0.F})));
}

}  // namespace
}  // namespace edgefuse::testing
