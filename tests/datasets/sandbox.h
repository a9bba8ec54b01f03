#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/dataset.h>

#include "support/checks.h"
#include "support/environment.h"

namespace edgefuse::testing {

/// A file or folder that make_fixtures.py wrote.
std::filesystem::path fixture(const std::string& name);

/// Whether features, edges, labels and splits are all identical.
::testing::AssertionResult same_data(const Dataset& actual, const Dataset& expected);

/// Gives a test an empty folder and an empty cache, no data folder and no network.
class Sandbox : public ::testing::Test {
 protected:
  void SetUp() override;

  std::filesystem::path scratch(const std::string& name) const { return root_.path() / name; }
  std::filesystem::path cache() const { return scratch("cache"); }
  /// Until the test ends.
  void set_environment(const std::string& name, const std::string& value) {
    environment_.set(name, value);
  }
  /// The folder of the published Planetoid files, if the user's EDGEFUSE_DATA names one.
  const std::optional<std::string>& users_data() const {
    return environment_.original("EDGEFUSE_DATA");
  }

 private:
  detail::TemporaryFolder root_;
  ScopedEnvironment environment_;
};

}  // namespace edgefuse::testing
