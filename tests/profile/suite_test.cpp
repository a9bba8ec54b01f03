#include <edgefuse/core/environment.h>
#include <edgefuse/core/io/files.h>

#include "profile/network.h"
#include "support/checks.h"
#include "support/devices.h"
#include "support/environment.h"

namespace edgefuse::testing {
namespace {

SuiteModel planted(Plant plant) {
  const auto load = [] {
    return citation_graph({.nodes = 200,
                           .edges = 400,
                           .features = 5,
                           .nonzeros_per_row = 2,
                           .classes = 4,
                           .train = 8,
                           .val = 8,
                           .test = 8});
  };
  return {"planted", load,
          [=](const Dataset&) { return std::make_unique<Network>(plant, Device::cpu()); }};
}

EDGEFUSE_DEVICE_SUITE(Suite);

TEST_P(Suite, CatchesAPlantedOp) {
  const std::pair<Plant, const char*> cases[] = {{Plant::Nothing, "none"},
                                                 {Plant::WrongOp, "validation logits"},
                                                 {Plant::WrongGradient, "gradient of 1.scale"}};
  for (const auto& [plant, name] : cases) {
    const auto results =
        run_suite(planted(plant), device(),
                  {.bench = {.iterations = 1}, .modes = {Mode::Captured}, .prune = {true}});
    ASSERT_EQ(results.size(), 1U);
    EXPECT_EQ(results[0].agreement.value().first_failure().value_or(Difference{"none"}).name, name);
    EXPECT_EQ(results[0].fails_its_check(), plant != Plant::Nothing);
  }
}

TEST_P(Suite, TheGainsMultiplyToTheSpeedUp) {
  const auto results =
      run_suite(planted(Plant::Nothing), device(),
                {.bench = {.iterations = 2}, .modes = {Mode::Captured, Mode::Fused}});
  ASSERT_EQ(results.size(), 4U);
  for (const SuiteCase& result : results) {
    const auto& [fusion, capture, tuning, pruning] = result.gains;
    EXPECT_EQ(capture.has_value(), result.options.compile.mode == Mode::Captured);
    EXPECT_EQ(pruning.has_value(), result.options.compile.prune);
    EXPECT_FALSE(tuning);
    EXPECT_NEAR(fusion.value() * capture.value_or(1) * pruning.value_or(1),
                result.eager.value().epoch_ms / result.cost.value().epoch_ms, 1e-9);
    EXPECT_EQ(result.cost->times.milliseconds.size(), 2U);
    EXPECT_GT(result.cost->kernel_ms.value(), 0);
  }
}

TEST(SuiteCache, AColdOneLeavesTheUsersKernelsAlone) {
  const detail::TemporaryFolder cache;
  ScopedEnvironment environment;
  environment.set("EDGEFUSE_CACHE", cache.path());
  for (const KernelCache state : {KernelCache::Cold, KernelCache::Warm}) {
    run_suite(planted(Plant::Nothing), Device::cpu(),
              {.bench = {.iterations = 1, .inference = true},
               .modes = {Mode::Fused},
               .prune = {false},
               .compare = false,
               .cache = state});
    EXPECT_EQ(std::filesystem::is_empty(cache.path()), state == KernelCache::Cold);
  }
}

TEST(SuiteCase, BreaksEvenOnlyIfItIsFaster) {
  SuiteCase result{.cost = EpochCost{.epoch_ms = 1, .compile_seconds = 1},
                   .eager = EpochCost{.epoch_ms = 4}};
  EXPECT_EQ(result.break_even_epochs(), 334);
  result.cost->epoch_ms = 4;
  EXPECT_FALSE(result.break_even_epochs());
}

}  // namespace
}  // namespace edgefuse::testing
