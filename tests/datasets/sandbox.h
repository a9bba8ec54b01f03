#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <edgefuse/datasets/dataset.h>

#include "support/checks.h"

namespace edgefuse::testing {

/// A file or folder that make_fixtures.py wrote.
std::filesystem::path fixture(const std::string& name);

/// Whether features, edges, labels and splits are all identical.
::testing::AssertionResult same_data(const Dataset& actual, const Dataset& expected);

/// Gives a test an empty folder and an empty cache, no data folder and no network.
class Sandbox : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::filesystem::path scratch(const std::string& name) const { return root_ / name; }
  std::filesystem::path cache() const { return scratch("cache"); }
  /// Until the test ends.
  void set_environment(const std::string& name, const std::string& value);
  /// The folder of the published Planetoid files, if the user's EDGEFUSE_DATA names one.
  const std::optional<std::string>& users_data() const { return saved_.at("EDGEFUSE_DATA"); }

 private:
  std::filesystem::path root_;
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace edgefuse::testing
