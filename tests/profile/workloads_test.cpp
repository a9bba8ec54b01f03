#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <edgefuse/bench/workloads.h>

namespace edgefuse::testing {
namespace {

TEST(Workloads, AreThoseThatPyGIsTimedOn) {
  nlohmann::json ours;
  for (const auto& [name, graph, recipe] : workloads()) {
    ours[name] = {{"graph", graph},
                  {"conv", to_string(recipe.architecture)},
                  {"hidden", recipe.model.hidden},
                  {"heads", recipe.model.heads},
                  {"out_heads", recipe.model.out_heads},
                  {"layers", recipe.model.layers},
                  {"dropout", recipe.model.dropout},
                  {"lr", recipe.adam.lr},
                  {"weight_decay", recipe.adam.weight_decay},
                  {"activate_output", recipe.model.activate_output}};
  }
  const auto theirs = nlohmann::json::parse(std::ifstream(EDGEFUSE_WORKLOADS));
  EXPECT_EQ(nlohmann::json::diff(ours, theirs).dump(), "[]");
}

}  // namespace
}  // namespace edgefuse::testing
