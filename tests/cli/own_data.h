#pragma once

#include <fmt/format.h>

#include <edgefuse/core/io/files.h>

#include "cli/program.h"
#include "fixtures/fixture.h"
#include "support/checks.h"

namespace edgefuse::testing {

/// A folder to work in, and commands for the tables of format_1/.
class OwnData : public ::testing::Test {
 protected:
  std::string file(const std::string& name) const { return folder.path() / name; }
  std::string text(const std::string& name) const { return detail::read_file(file(name)); }

  static ::testing::AssertionResult refuses(const std::string& arguments, const std::string& cause,
                                            const std::string& wrapper = "") {
    const Outcome outcome = run_edgefuse(arguments, wrapper);
    return outcome.status == 2 ? contains(outcome.err, cause)
                               : ::testing::AssertionFailure()
                                     << "status " << outcome.status << ": " << outcome.err;
  }

  detail::TemporaryFolder folder;
  std::string kept = fixture_file("format_1");
  std::string tables =
      fmt::format(" --nodes {0}/nodes.csv --edges {0}/edges.csv --mode eager --device cpu ", kept);
  std::string train = "train --label topic --undirected --hidden 2 --heads 2" + tables;
  std::string model = file("model.h5");
};

}  // namespace edgefuse::testing
