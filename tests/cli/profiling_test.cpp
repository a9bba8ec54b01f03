#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/core/io/files.h>

#include "cli/program.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(ProfilingCommands);

TEST_P(ProfilingCommands, ProfileNamesTheBottleneckAndWritesEachExport) {
  const detail::TemporaryFolder folder;
  const auto lines = json_of(fmt::format(
      "profile --dataset generated --model gcn --steps 2 --rows 3 --device {0} --trace {1}/t.json "
      "--stacks {1}/s.txt --tensorboard {1}/board",
      GetParam(), folder.path().string()));
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines.back().at("steps"), "2");
  EXPECT_TRUE(contains(lines.back().at("bottleneck"), "The bottleneck is"));
  EXPECT_GT(number(lines.back(), "kernel_ms"), 0);
  EXPECT_TRUE(contains(detail::read_file(folder.path() / "t.json"), "convs.1 (backward)"));
  EXPECT_TRUE(contains(detail::read_file(folder.path() / "s.txt"), "step;compiled function;"));
  EXPECT_FALSE(std::filesystem::is_empty(folder.path() / "board"));
}

TEST_P(ProfilingCommands, BenchTakesEachSettingOfTheSuite) {
  const detail::TemporaryFolder folder;
  const auto lines = json_of(fmt::format(
      "bench --only cora-gcn --iterations 2 --inference --dynamic on --capture off --cache warm "
      "--prune off --device {0} --out {1}/r.csv {1}/r.HTML --step-times {1}/steps.csv",
      GetParam(), folder.path().string()));
  ASSERT_EQ(lines.size(), 2U);
  const JsonLine expected{{"mode", "\"fused\""},     {"task", "\"inference\""},
                          {"shapes", "\"dynamic\""}, {"cache", "\"warm\""},
                          {"epochs_timed", "2"},     {"accuracy", "\"pass\""}};
  for (const auto& [key, value] : expected) EXPECT_EQ(lines[1].at(key), value) << key;
  EXPECT_TRUE(contains(detail::read_file(folder.path() / "r.csv"), "kernel_speedup"));
  EXPECT_TRUE(contains(detail::read_file(folder.path() / "r.HTML"), "<svg"));
  EXPECT_EQ(std::ranges::count(detail::read_file(folder.path() / "steps.csv"), '\n'), 5);
}

TEST_P(ProfilingCommands, AFailedCheckFailsBenchAfterItsReport) {
  // Fused sums go in another order, so no tolerance at all is too little.
  const Outcome outcome = run_edgefuse(
      "bench --only cora-gcn --iterations 1 --mode fused --prune on --compare on --rtol 0 --atol 0 "
      "--device " +
      GetParam());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.out, "FAILS its check"));
  EXPECT_TRUE(contains(outcome.err, "failed in 1 of 1 cases"));
}

}  // namespace
}  // namespace edgefuse::testing
