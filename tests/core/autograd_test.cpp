#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

Tensor leaf() { return tensor({1.F, 2.F}).set_requires_grad(); }

TEST(Autograd, AccumulatesUntilCleared) {
  const Tensor x = leaf();
  (x * x).sum().backward();
  x.sum().backward();
  EXPECT_TRUE(identical(x.grad(), tensor({3.F, 5.F})));
  x.clear_grad();
  EXPECT_FALSE(x.grad().defined());
}

TEST(Autograd, StopsAtDetachAndNoGrad) {
  const Tensor x = leaf();
  (x * x.detach()).sum().backward();
  EXPECT_TRUE(identical(x.grad(), tensor({1.F, 2.F})));
  const NoGrad no_grad;
  EXPECT_FALSE((x * 2).requires_grad());
}

TEST(Autograd, GradReachesIntermediatesAndLeavesNoTrace) {
  const Tensor x = leaf();
  const Tensor unused = leaf();
  const Tensor doubled = x * 2;
  const auto gradients = grad((doubled * doubled).sum(), {doubled, x, unused});
  EXPECT_TRUE(agree(gradients, {tensor({4.F, 8.F}), tensor({8.F, 16.F}), zeros({2})}));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Autograd, GivesAConstantNothingOfTheOthers) {
  const Tensor x = leaf();
  const Tensor frozen = leaf();
  const Tensor total = (x * frozen * tensor({5.F, 7.F})).sum();
  frozen.set_requires_grad(false);
  total.backward();
  EXPECT_TRUE(identical(x.grad(), tensor({5.F, 14.F})));
  EXPECT_FALSE(frozen.grad().defined());
}

TEST(Autograd, LeavesDoNotShareAGradient) {
  const Tensor a = leaf();
  const Tensor b = leaf();
  (a + b).sum().backward();
  a.grad().assign(zeros({}));
  EXPECT_TRUE(identical(b.grad(), ones({2})));
}

TEST(Autograd, RefusesWhatWouldBeWrong) {
  const Tensor x = leaf();
  EXPECT_TRUE(fails_with([&] { (x * 2).backward(); }, {"one element", "[2]"}));
  EXPECT_TRUE(fails_with([&] { x.detach().sum().backward(); }, {"no history"}));
  const Tensor used = exp(x).sum();
  used.backward();
  EXPECT_TRUE(fails_with([&] { used.backward(); }, {"freed"}));
  const Tensor stale = (x * x).sum();
  x.assign(zeros({2}));
  EXPECT_TRUE(fails_with([&] { stale.backward(); }, {"mul", "overwritten"}));
}

TEST(Autograd, FreesALongHistoryWithoutRecursion) {
  const int64_t live = device_stats(Device::cpu()).live_bytes;
  {
    Tensor y = leaf();
    for (int i = 0; i < 200000; ++i) y = y * 1;
  }
  EXPECT_EQ(device_stats(Device::cpu()).live_bytes, live);
}

}  // namespace
}  // namespace edgefuse::testing
