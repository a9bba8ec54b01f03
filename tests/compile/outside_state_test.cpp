// What a compiled function does to the variables and gradients around it is what eager mode does,
// or an error.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

TEST(CapturedVariables, RebindingOneThatIsReadIsAnError) {
  Tensor h = zeros({});
  auto count = compile([&] { return h = h + 1; });
  EXPECT_TRUE(fails_with([&] { count(); }, {"h.assign(h + 1)"}));

  std::vector<Tensor> states{zeros({2})};
  auto advance = compile([&](const Tensor& x) { states = std::vector{tanh(states[0] + x)}; },
                         {.dynamic = Dynamic::On});
  EXPECT_TRUE(fails_with([&] { advance(ones({2})); }, {"assign"}));

  Tensor total;
  auto add = compile([&](const Tensor& x) { return total = total.defined() ? total + x : x; });
  EXPECT_TRUE(fails_with([&] { add(ones({2})); }, {"assign"}));
}

TEST(CapturedVariables, LocalOnesAndOnesThatAreOnlyWrittenMayBeRebound) {
  const Tensor start = ones({2});
  Tensor latest = zeros({2});
  auto twice = compile([&] {
    Tensor h = start;
    h = h * 2;
    latest = h;
    return latest;
  });
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(identical(twice(), full({2}, 2)));
}

TEST(CapturedVariables, WritesThatWouldBeLostAreErrorsAsInEagerMode) {
  const Tensor a = zeros({3}), index = tensor({1}), w = ones({3}).set_requires_grad();
  EXPECT_TRUE(fails_with([&] { compile([&] { a.rows(index).assign(ones({})); })(); }, {"copy"}));
  EXPECT_TRUE(fails_with([&] { compile([&] { a.assign(w * 2); })(); }, {"needs a gradient"}));
}

TEST(KeptPointers, AreSeenWhereDataWouldHaveBeenTakenAsConstant) {
  const Tensor x = zeros({4, 3}), index = tensor<int64_t>({0}), weight = ones({2, 3});
  auto* features = x.mutable_data<float>();
  auto* row = index.mutable_data<int64_t>();
  features[0] = 1;
  auto total = compile([&] { return linear(x, weight).rows(index).sum(); },
                       {.sparse_features = SparseFeatures::On});
  EXPECT_EQ(total().item(), 2);
  features[1] = 2;
  EXPECT_EQ(total().item(), 6);
  *row = 3;
  EXPECT_EQ(total().item(), 0);
  EXPECT_EQ(total.report().compilations, 1);
}

TEST(KeptPointers, DataThatWasOnlyFilledIsStillConstant) {
  const Tensor x = zeros({4, 3}), weight = ones({2, 3});
  *x.data_to_fill<float>() = 1;
  auto total =
      compile([&] { return linear(x, weight).sum(); }, {.sparse_features = SparseFeatures::On});
  EXPECT_EQ(total().item(), 2);
  EXPECT_TRUE(total.report().sparse_features);
  *x.data_to_fill<float>() = 4;
  EXPECT_EQ(total().item(), 8);
}

TEST(ALossOnForces, GivesNoGradientToWhatOnlyShiftsTheEnergy) {
  manual_seed(0);
  const Tensor positions = randn({5, 3}).set_requires_grad();
  const Tensor weight = randn({4, 3}).set_requires_grad(), inner = randn({4}).set_requires_grad();
  const Tensor shift = full({1}, -100).set_requires_grad();
  const auto forces = [&] {
    const Tensor energy = (tanh(linear(positions, weight, inner)).sum(1) + shift).sum();
    return -grad(energy, {positions}, {.create_graph = true})[0];
  };
  const auto gradients_after = [&](const std::function<void()>& step) {
    for (const Tensor& leaf : {positions, weight, inner, shift}) leaf.clear_grad();
    step();
    EXPECT_FALSE(shift.grad().defined());
    return std::vector{weight.grad(), inner.grad()};
  };
  const auto descend = [](auto& forces_of) { pow(forces_of(), 2).sum().backward(); };
  const std::vector<Tensor> eager = gradients_after([&] { descend(forces); });
  auto whole_step = compile([&] { descend(forces); });
  EXPECT_TRUE(agree(gradients_after(std::ref(whole_step)), eager));
  auto forward_only = compile(forces);
  EXPECT_TRUE(agree(gradients_after([&] { descend(forward_only); }), eager));
}

}  // namespace
}  // namespace edgefuse::testing
