#include "datasets/sandbox.h"

namespace edgefuse::testing {

std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(FIXTURES) / name;
}

::testing::AssertionResult same_data(const Dataset& actual, const Dataset& expected) {
  const std::map<std::string, ::testing::AssertionResult> parts = {
      {"x", identical(actual.x, expected.x)},
      {"edges", identical(actual.graph.edge_index(), expected.graph.edge_index())},
      {"y", identical(actual.y, expected.y)},
      {"train", identical(actual.train, expected.train)},
      {"val", identical(actual.val, expected.val)},
      {"test", identical(actual.test, expected.test)}};
  for (const auto& [name, result] : parts) {
    if (!result) return ::testing::AssertionFailure() << name << ": " << result.message();
  }
  return ::testing::AssertionSuccess();
}

void Sandbox::SetUp() {
  set_environment("EDGEFUSE_CACHE", cache());
  set_environment("EDGEFUSE_DATA", "");
  set_environment("EDGEFUSE_MIRROR", "");
  set_environment("EDGEFUSE_OFFLINE", "1");
}

}  // namespace edgefuse::testing
