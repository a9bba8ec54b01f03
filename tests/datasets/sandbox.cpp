#include "datasets/sandbox.h"

#include <cstdlib>

#include <edgefuse/core/environment.h>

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
  std::string pattern = (std::filesystem::temp_directory_path() / "edgefuse-XXXXXX").string();
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  root_ = pattern;
  set_environment("EDGEFUSE_CACHE", cache());
  set_environment("EDGEFUSE_DATA", "");
  set_environment("EDGEFUSE_MIRROR", "");
  set_environment("EDGEFUSE_OFFLINE", "1");
}

void Sandbox::TearDown() {
  for (const auto& [name, value] : saved_) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  std::filesystem::remove_all(root_);
}

void Sandbox::set_environment(const std::string& name, const std::string& value) {
  saved_.try_emplace(name, detail::environment(name.c_str()));
  setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace edgefuse::testing
