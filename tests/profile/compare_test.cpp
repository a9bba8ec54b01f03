#include <cmath>

#include "profile/network.h"
#include "serving/query.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

constexpr TimingOptions kBrief{.warmup = 1, .iterations = 3};

std::string first_failure(const Agreement& agreement) {
  return agreement.first_failure().value_or(Difference{"none"}).name;
}

EDGEFUSE_DEVICE_SUITE(Compare);

TEST_P(Compare, ThePrecisionCheckerNamesTheFirstModuleThatDiffers) {
  const std::pair<Plant, const char*> cases[] = {{Plant::Nothing, "none"},
                                                 {Plant::WrongOp, "output of 1"},
                                                 {Plant::NotANumber, "output of 1"},
                                                 {Plant::WrongGradient, "gradient of 1.scale"}};
  for (const auto& [plant, name] : cases) {
    Network model(plant, device());
    for (const CompileBackend backend : {CompileBackend::Generated, CompileBackend::Replay}) {
      EXPECT_EQ(first_failure(check_precision(model, model.input, {.backend = backend})), name);
    }
  }
}

TEST_P(Compare, EachModuleIsListedOnceAfterItsChildren) {
  Network model(Plant::Nothing, device());
  std::vector<std::string> names;
  for (const Difference& line : check_precision(model, model.input).differences)
    names.push_back(line.name);
  names.resize(7);
  EXPECT_EQ(names, (std::vector<std::string>{"output of 0.lin", "output of 0", "output of 1",
                                             "output of 2.lin", "output of 2", "output",
                                             "gradient of 2.lin.weight"}));
}

TEST_P(Compare, CatchesAPlantedOpInOutputsAndGradients) {
  const std::pair<Plant, const char*> cases[] = {{Plant::Nothing, "none"},
                                                 {Plant::WrongOp, "output"},
                                                 {Plant::WrongGradient, "gradient of 1.scale"}};
  for (const auto& [plant, name] : cases) {
    Network model(plant, device());
    const Comparison result = compare({model}, {model, CompileOptions{}}, model.input, {kBrief});
    EXPECT_EQ(first_failure(result.agreement), name);
    EXPECT_NE(to_string(result).find(plant == Plant::Nothing ? "agree" : name), std::string::npos);
  }
}

TEST_P(Compare, ModelsOfOtherShapesOrParametersDiffer) {
  Linear with_bias(5, 3);
  Linear without(5, 3, {.bias = false});
  Linear wider(5, 4);
  for (Module* model : {&with_bias, &without, &wider}) model->to(device());
  const ModelInput input{rand({9, 5}, {.device = device()})};
  const CompareOptions lenient{kBrief, {.rtol = 1e3}};
  EXPECT_EQ(first_failure(compare({with_bias}, {without}, input, lenient).agreement),
            "gradient of bias");
  EXPECT_EQ(first_failure(compare({without}, {with_bias}, input, lenient).agreement),
            "gradient of bias");
  EXPECT_EQ(first_failure(compare({with_bias}, {wider}, input, lenient).agreement), "output");
}

TEST_P(Compare, LeavesTheModelAndTheGeneratorAsTheyWere) {
  Network model(Plant::Nothing, device());
  const Tensor weight = model.parameters().front().detach().clone();
  manual_seed(3);
  compare({model}, {model, CompileOptions{}}, model.input, {kBrief});
  check_precision(model, model.input);
  const Tensor next = rand({4});
  manual_seed(3);
  EXPECT_TRUE(identical(next, rand({4})));
  EXPECT_TRUE(identical(model.parameters().front(), weight));
  EXPECT_FALSE(model.parameters().front().grad().defined());
  EXPECT_EQ(model.gate->calls.item(), 0);
}

TEST_P(Compare, TakesEdgeValuesAndLeavesAPredictorUsable) {
  GCN model(2, 2, {.layers = 1, .scale_output = true, .needs_edge_weights = true});
  model.to(device());
  const PredictorOptions weighted{.edge_weights = true};
  Predictor::Context context(Predictor(model, 2, weighted));
  const Query query(5, 9, 2, weighted), placed = query.to(device());
  const ModelInput input{placed.x, Graph(placed.edge_index, 5), placed.edge_weight};
  EXPECT_EQ(first_failure(compare({model}, {model}, input, {kBrief}).agreement), "none");
  EXPECT_TRUE(agree(query.served_by(context, 2), query.eagerly(model)));
}

TEST_P(Compare, BenchTimesEachPhaseOrForwardAlone) {
  Network model(Plant::Nothing, device());
  const PhaseTimes all = bench({model}, model.input, kBrief);
  for (const auto& phase : {std::optional(all.forward), all.backward, all.both, all.optimizer}) {
    EXPECT_EQ(phase.value_or(Timings{}).milliseconds.size(), 3);
  }
  const PhaseTimes forward = bench({model}, model.input, {.iterations = 2, .forward_only = true});
  EXPECT_EQ(forward.forward.milliseconds.size(), 2);
  EXPECT_FALSE(forward.backward || forward.both || forward.optimizer);
  EXPECT_NE(to_string(all).find("optimizer"), std::string::npos);
  EXPECT_EQ(to_string(forward).find("backward"), std::string::npos);
}

TEST(CompareSettings, BadOnesAreNamed) {
  Network model(Plant::Nothing, Device::cpu());
  EXPECT_TRUE(fails_with([&] { bench({model}, model.input, {.iterations = 0}); }, {"iterations"}));
  EXPECT_TRUE(fails_with([&] { bench({model}, {}); }, {"undefined"}));
  EXPECT_TRUE(fails_with([&] { check_precision(model, model.input, {.mode = Mode::Eager}); },
                         {"compile nothing"}));
  EXPECT_TRUE(
      fails_with([&] { compare({model}, {model}, model.input, {.tolerance = {.rtol = NAN}}); },
                 {"tolerance", "nan"}));
}

TEST(Timings, TheSpreadIgnoresStrayCalls) {
  const Timings times{{100, 2, 4, 1, 3}};
  EXPECT_EQ(times.median_ms(), 3);
  EXPECT_EQ(times.spread_ms(), 2);
  EXPECT_EQ(Timings{{7}}.spread_ms(), 0);
}

}  // namespace
}  // namespace edgefuse::testing
