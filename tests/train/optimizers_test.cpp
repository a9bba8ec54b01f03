#include <memory>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/train/optim/adam.h>
#include <edgefuse/train/optim/sgd.h>

#include "fixtures/fixture.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

/// The cases of tests/fixtures/write_fixtures.py.
std::unique_ptr<Optimizer> make_optimizer(const std::string& name,
                                          const std::vector<Tensor>& parameters) {
  const std::map<std::string, AdamOptions> adams{
      {"adam", {}},
      {"adam_tuned", {.lr = 0.1, .beta1 = 0.8, .beta2 = 0.95, .eps = 1e-3, .weight_decay = 0.05}}};
  const std::map<std::string, SGDOptions> sgds{
      {"sgd", {.lr = 0.1}},
      {"sgd_clipped", {.lr = 0.1}},
      {"sgd_momentum", {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.05}},
      {"sgd_nesterov", {.lr = 0.1, .momentum = 0.9, .nesterov = true}}};
  if (name == "adamw") return std::make_unique<AdamW>(parameters, AdamWOptions{.lr = 0.1});
  if (adams.contains(name)) return std::make_unique<Adam>(parameters, adams.at(name));
  return std::make_unique<SGD>(parameters, sgds.at(name));
}

void expect_pytorchs_steps(Mode mode, DType dtype, Device device) {
  const auto fixtures = load_fixtures("optimizers.json");
  ASSERT_EQ(fixtures.size(), 7U);
  for (const auto& [name, fixture] : fixtures) {
    const Tensor weight = fixture.at("weight").to(dtype).to(device).set_requires_grad();
    const Tensor bias = fixture.at("bias").to(dtype).to(device).set_requires_grad();
    const auto optimizer = make_optimizer(name, {weight, bias});
    const bool clips = name == "sgd_clipped";
    auto step = compile(
        [&] {
          optimizer->zero_grad();
          sin(weight * bias).sum().backward();
          if (clips) clip_grad_norm({weight, bias}, 0.5);
          optimizer->step();
        },
        {.mode = mode});
    for (int i = 0; i < 6; ++i) {
      if (i == 3) optimizer->set_learning_rate(0.02);
      step();
    }
    EXPECT_TRUE(agree({weight, bias}, {fixture.at("final_weight"), fixture.at("final_bias")}))
        << name << " in " << to_string(dtype);
    EXPECT_EQ(optimizer->learning_rate(), 0.02);
    EXPECT_LE(step.report().compilations, 1) << name;
  }
}

EDGEFUSE_DEVICE_SUITE(Optimizers);

TEST_P(Optimizers, FollowPyTorchEagerly) {
  expect_pytorchs_steps(Mode::Eager, DType::Float64, device());
  expect_pytorchs_steps(Mode::Eager, DType::Float32, device());
}

// With a steady gradient, each of Adam's steps is as long as the learning rate.
TEST_P(Optimizers, CountTheStepsOfEachParameter) {
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    const Tensor early = zeros({2}, {.device = device()}).set_requires_grad();
    const Tensor late = zeros({2}, {.device = device()});
    Adam adam({early, late}, {.lr = 0.5});
    auto step = compile(
        [&] {
          adam.zero_grad();
          (early + late).sum().backward();
          adam.step();
        },
        {.mode = mode});
    for (int i = 0; i < 50; ++i) step();
    late.set_requires_grad();
    for (int i = 0; i < 4; ++i) step();
    EXPECT_TRUE(agree({early, late}, {full({2}, -27), full({2}, -2)})) << to_string(mode);
  }
}

TEST_P(Optimizers, FollowPyTorchCompiled) {
  expect_pytorchs_steps(Mode::Captured, DType::Float64, device());
  expect_pytorchs_steps(Mode::Captured, DType::Float32, device());
}

TEST_P(Optimizers, SkipAParameterWithNoGradient) {
  for (const char* name : {"adam_tuned", "sgd_momentum"}) {
    const Tensor used = ones({2}, {.device = device()}).set_requires_grad();
    const Tensor unused = ones({2}, {.device = device()}).set_requires_grad();
    const auto optimizer = make_optimizer(name, {used, unused});
    used.sum().backward();
    optimizer->step();
    EXPECT_LT(used.sum().item(), 2);
    EXPECT_TRUE(identical(unused, ones({2})));
    optimizer->zero_grad();
    EXPECT_FALSE(used.grad().defined());
  }
}

TEST_P(Optimizers, RefuseParametersThatHaveMoved) {
  Linear layer(2, 2);
  Adam adam(layer.parameters());
  layer.to(DType::Float64);
  layer.to(device());
  EXPECT_TRUE(fails_with([&] { adam.step(); },
                         {"Adam", "float32 on cpu", "float64 on " + to_string(device())}));
}

TEST(OptimizerSettings, AreChecked) {
  const std::vector<Tensor> parameters{ones({1}).set_requires_grad()};
  EXPECT_TRUE(fails_with([] { Adam(std::vector<Tensor>{}); }, {"no parameters"}));
  EXPECT_TRUE(fails_with([&] { Adam(parameters, {.lr = -1}); }, {"learning rate", "-1"}));
  EXPECT_TRUE(fails_with([&] { Adam(parameters, {.beta2 = 1}); }, {"beta2", "[0, 1)"}));
  EXPECT_TRUE(fails_with([&] { SGD(parameters, {.nesterov = true}); }, {"nesterov"}));
  EXPECT_TRUE(fails_with([&] { SGD(parameters).set_learning_rate(-2); }, {"SGD", "-2"}));
  const std::vector<Tensor> mixed{parameters[0], ones({1}, {DType::Float64}).set_requires_grad()};
  EXPECT_TRUE(fails_with([&] { SGD{mixed}; }, {"parameter 1 is float64"}));
}

}  // namespace
}  // namespace edgefuse::testing
