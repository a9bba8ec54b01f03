#include <regex>
#include <sstream>

#include <nlohmann/json.hpp>

#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using detail::read_file;
using Json = nlohmann::json;

const std::string kAwkward = "=1+1;\"<b>&'\n";

Profile awkward_profile(Device device) {
  Profiler profiler(device);
  {
    const ProfileScope scope(kAwkward);
    exp(ones({1000}, {.device = device}));
  }
  return profiler.stop();
}

EDGEFUSE_DEVICE_SUITE(Exports);

TEST_P(Exports, TheChromeTraceHoldsEveryEvent) {
  const detail::TemporaryFolder folder;
  const auto file = awkward_profile(device()).save_for_tensorboard(folder.path() / "runs");
  EXPECT_TRUE(
      std::regex_match(file.filename().string(), std::regex(R"([^.]+\.\d+\.pt\.trace\.json)")));
  std::map<std::string, Json> by_name;
  const Json trace = Json::parse(read_file(file));
  for (const Json& event : trace.at("traceEvents"))
    by_name[event.value("cat", "") == "kernel" ? "kernel" : event.at("name").get<std::string>()] =
        event;
  const Json& scope = by_name.at(kAwkward);
  const Json& op = by_name.at("exp");
  const auto end = [](const Json& event) {
    return event.at("ts").get<double>() + event.at("dur").get<double>();
  };
  EXPECT_LE(scope.at("ts"), op.at("ts"));
  EXPECT_GE(end(scope), end(op));
  EXPECT_EQ(op.at("args").at("shapes"), "[1000] -> [1000]");
  EXPECT_TRUE(by_name.contains("ProfilerStep#0"));
  EXPECT_GT(by_name.at("memory").at("args").size(), 0U);
  ASSERT_EQ(by_name.contains("kernel"), device().is_cuda());
  if (device().is_cuda()) {
    EXPECT_EQ(by_name.at("kernel").at("args").at("op"), "exp");
  }
}

TEST_P(Exports, FoldedStacksKeepANameInOneFrameAndAddUp) {
  const detail::TemporaryFolder folder;
  const Profile profile = awkward_profile(device());
  profile.save_folded_stacks(folder.path() / "stacks", StackTime::Cpu);
  const std::string text = read_file(folder.path() / "stacks");
  EXPECT_TRUE(contains(text, "step;=1+1；\"<b>&' ;exp "));
  double nanoseconds = 0;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    nanoseconds += std::stod(line.substr(line.rfind(' ')));
  EXPECT_NEAR(nanoseconds, 1e6 * profile.median_step().wall_ms, 10);
  EXPECT_TRUE(contains(profile.table(), "=1+1;\"<b>&' "));
}

class Reports : public ::testing::Test {
 protected:
  std::filesystem::path saved(const std::string& name) const {
    save_report(cases_, folder_.path() / name);
    return folder_.path() / name;
  }

  detail::TemporaryFolder folder_;
  std::vector<SuiteCase> cases_{{.workload = kAwkward,
                                 .graph = "-2",
                                 .cost = EpochCost{.epoch_ms = 2, .times = {{1, 2, 3}}},
                                 .eager = EpochCost{.epoch_ms = 5}},
                                {.workload = "big", .error = "<no room>"}};
};

TEST_F(Reports, Json) {
  const Json report = Json::parse(read_file(saved("r.json")));
  EXPECT_EQ(report.at(0).at("workload"), kAwkward);
  EXPECT_EQ(report.at(0).at("speedup"), 2.5);
  EXPECT_FALSE(report.at(1).contains("epoch_ms"));
}

TEST_F(Reports, Csv) {
  const std::string cell = "\"'=1+1;\"\"<b>&'\n\",";
  EXPECT_TRUE(contains(read_file(saved("r.csv")), "hardware\n" + cell + "-2,training,"));
  save_step_times(cases_, folder_.path() / "steps.csv");
  EXPECT_TRUE(contains(read_file(folder_.path() / "steps.csv"), cell + "captured,fp32,true,3,3\n"));
}

TEST_F(Reports, Html) {
  const std::string page = read_file(saved("r.html"));
  EXPECT_TRUE(contains(page, "=1+1;&#34;&#60;b&#62;&#38;&#39;"));
  for (const char* absent : {"<b>", "<no room>", "<script", "src=", "href="})
    EXPECT_FALSE(contains(page, absent)) << absent;
}

TEST_F(Reports, Xlsx) {
  if (fails_with(detail::check_xlsx_support, {"without"})) GTEST_SKIP() << "no libxlsxwriter";
  const detail::ZipArchive book(saved("r.xlsx"));
  EXPECT_TRUE(contains(book.read("xl/sharedStrings.xml"), "=1+1;\"&lt;b&gt;&amp;'\n"));
  const std::string sheet = book.read("xl/worksheets/sheet1.xml");
  EXPECT_TRUE(contains(sheet, "<v>2.5</v>"));
  EXPECT_FALSE(contains(sheet, "<f>"));
}

}  // namespace
}  // namespace edgefuse::testing
