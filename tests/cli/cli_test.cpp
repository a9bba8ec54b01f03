#include <edgefuse/core/io/files.h>

#include "cli/program.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

TEST(Cli, InfoPrintsTheCounts) {
  const auto lines = json_of("info --dataset GENERATED");
  ASSERT_EQ(lines.size(), 1U);
  const JsonLine expected{{"nodes", "2708"}, {"edges", "10556"},  {"features", "1433"},
                          {"classes", "7"},  {"train", "140"},    {"val", "500"},
                          {"test", "1000"},  {"self_loops", "0"}, {"duplicate_edges", "0"}};
  for (const auto& [key, value] : expected) EXPECT_EQ(lines[0].at(key), value) << key;
  EXPECT_TRUE(lines[0].contains("isolated"));
  EXPECT_TRUE(contains(run_edgefuse("info --dataset generated").out, "10556"));
}

TEST(Cli, ExplainShowsWhatTheControlsDo) {
  const std::string command = "explain --dataset generated --model gcn --device cpu --fullgraph ";
  const Outcome outcome = run_edgefuse(command + "--mode reduce-overhead");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "convs.1 (backward)")) << outcome.out;
  const auto kernels = [&](const std::string& flags) {
    return number(json_of(command + flags).at(0), "kernels");
  };
  const double usual = kernels("");
  EXPECT_GT(kernels("--opt-level 1"), usual);
  EXPECT_GT(kernels("--unfused convs.0"), usual);
  EXPECT_GT(kernels("--backend replay"), usual);
  EXPECT_EQ(kernels("--disable"), 0);
  EXPECT_FALSE(contains(outcome.out, "csr (library call)"));
  EXPECT_TRUE(contains(run_edgefuse(command + "--dynamic on").out, "csr (library call)"));
}

TEST(Cli, HelpNamesTheCommandsAndTheirFlags) {
  const std::map<std::string, std::string> fragments{
      {"", "bench"},         {"info", "--dataset"}, {"download", "citeseer"},
      {"train", "--epochs"}, {"bench", "big-gat"},  {"demo", "--device"}};
  for (const auto& [command, fragment] : fragments) {
    const Outcome outcome = run_edgefuse(command + " --help");
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_TRUE(contains(outcome.out, fragment)) << outcome.out;
  }
}

TEST(Cli, BadInputExitsWithTwoAndNamesTheCause) {
  const std::map<std::string, std::string> causes{
      {"", "name a command"},
      {"fly", "fly"},
      {"train --speed 3", "--speed"},
      {"train --epochs 0", "--epochs"},
      {"train --epochs 2.5", "--epochs"},
      {"train --lr nan", "--lr"},
      {"train --dropout 1.5", "at most 1, not 1.5"},
      {"train --hidden 99999999999999999999", "--hidden"},
      {"train --dataset generated --hidden 100000000000000000 --heads 1000", "too many"},
      {"train --seed -1", "--seed"},
      {"train --model cnn", "choose from gat, gcn"},
      {"train --dataset generated --model gcn --heads 2", "heads"},
      {"train --mode fastest", "no mode 'fastest'"},
      {"train --opt-level 4", "--opt-level"},
      {"train --dataset generated --unfused convs.7", "no submodule 'convs.7'"},
      {"train --prune auto", "choose from on, off"},
      {"train --sparse-features yes", "choose from auto, on, off"},
      {"train --precision fp16", "choose from fp32, tf32, bf16"},
      {"train --dataset generated --class-weights 0=2,3", "'3' names no class"},
      {"bench --only cora-gcn --out t.csv --step-times t.csv", "writes something else there"},
      {"bench --prune off never", "'never'"},
      {"bench --only cora-gcn nothing", "no workload 'nothing'"},
      {"bench --only cora-gcn --graphs missing-folder", "missing-folder/cora.npz"},
      {"bench --only cora-gcn --dataset generated", "excludes"},
      {"bench --hidden 4", "--dataset"},
      {"bench --out report.pdf", "must end in .json"},
      {"bench --out /proc/report.csv", "cannot write"},
      {"bench --capture off --mode fused", "excludes"},
      {"profile --only cora-gcn --hidden 4", "excludes"},
      {"bench --only cora-gcn --step-times t.json", "end its name in .csv"},
      {"profile --dataset generated --stacks s.svg", "end its name in .txt"},
      {"profile --dataset generated --trace /", "it is a folder"},
      {"info --dataset missing.npz", "missing.npz"},
      {"info --dataset ''", "empty"},
      {"train --dataset cora", "ind.cora.x"},
      {"download citeseer", "ind.citeseer.x"},
  };
  for (const auto& [arguments, cause] : causes) {
    const Outcome outcome = run_edgefuse(arguments + (arguments.empty() ? "" : " --json"));
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_TRUE(contains(outcome.err, cause)) << arguments << ": " << outcome.err;
  }
}

TEST(Cli, ModelsAreChosenByNameAndStartFromChance) {
  for (const std::string model : {"gat", "gcn", "gatv2", "transformer", "sage", "mlp"}) {
    const auto lines =
        json_of("train --dataset generated --mode eager --epochs 1 --model " + model);
    ASSERT_FALSE(lines.empty());
    EXPECT_EQ(lines.back().at("model"), '"' + model + '"');
    EXPECT_NEAR(number(lines.back(), "final_loss"), 1.95, 0.1) << "near log 7, for seven classes";
  }
}

TEST(Cli, LoadsNoLibraryFromTheWorkingFolder) {
  const detail::TemporaryFolder folder;
  detail::write_file_atomically(folder.path() / "libz.so.1", "among someone's data");
  const Outcome outcome = run_edgefuse("--version", "env -C " + folder.path().string());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Cli, SaysWhatToSetIfKernelsHaveNowhereToGo) {
  const Outcome outcome = run_edgefuse("train --dataset generated --device cpu --epochs 1",
                                       "EDGEFUSE_CACHE=/dev/null/cache TMPDIR=/dev/null/tmp");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "Set TMPDIR"));
}

TEST(Cli, TheCpuWarnsOnceOfAPrecisionThatItIgnores) {
  const std::string flags = " --dataset generated --model gcn --device cpu --mode eager --json";
  const std::map<std::string, bool> warns{{"train --epochs 1 --runs 2 --precision bf16", true},
                                          {"bench --seconds 0 --precision fp32 tf32 bf16", true},
                                          {"train --epochs 1 --precision fp32", false}};
  for (const auto& [command, expected] : warns) {
    const Outcome outcome = run_edgefuse(command + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string warning = "always uses fp32";
    EXPECT_EQ(static_cast<bool>(contains(outcome.err, warning)), expected) << command;
    EXPECT_EQ(outcome.err.find(warning), outcome.err.rfind(warning)) << outcome.err;
  }
}

EDGEFUSE_DEVICE_SUITE(Commands);

TEST_P(Commands, TrainRunsExactlyTheEpochsAskedForWithSuccessiveSeeds) {
  const std::string train =
      "train --dataset generated --model gcn --epochs 40 --prune off "
      "--sparse-features auto --device " +
      GetParam();
  const auto both = json_of(train + " --seed 3 --runs 2");
  ASSERT_EQ(both.size(), 3U);
  const JsonLine& summary = both.back();
  EXPECT_EQ(summary.at("epochs"), "40");
  EXPECT_GT(number(summary, "epoch_ms"), 0);
  EXPECT_GT(number(summary, "test_accuracy"), 0.5);
  EXPECT_DOUBLE_EQ(number(summary, "test_accuracy"),
                   (number(both[0], "test_accuracy") + number(both[1], "test_accuracy")) / 2);
  EXPECT_NE(both[0].at("final_loss"), both[1].at("final_loss"));
  EXPECT_EQ(json_of(train + " --seed 4").at(1).at("final_loss"), summary.at("final_loss"));
}

TEST_P(Commands, RunsSideBySideEqualRunsAlone) {
  const std::string train =
      "train --dataset generated --model gcn --norm batch --epochs 30 "
      "--patience 5 --device " +
      GetParam();
  const auto together = json_of(train + " --seed 1 --runs 5");
  ASSERT_EQ(together.size(), 6U);
  for (const int seed : {2, 5}) {
    const JsonLine alone = json_of(train + " --seed " + std::to_string(seed)).at(0);
    for (const char* figure : {"final_loss", "test_accuracy", "epochs"})
      EXPECT_EQ(together[seed - 1].at(figure), alone.at(figure)) << figure << " of seed " << seed;
  }
}

TEST_P(Commands, BenchPrintsALineForEachModeWithAndWithoutPruning) {
  const auto lines = json_of("bench --only cora-gcn --seconds 0 --device " + GetParam());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"eager", "false"},   {"fused", "false"},     {"fused", "true"},    {"captured", "false"},
      {"captured", "true"}, {"autotuned", "false"}, {"autotuned", "true"}};
  ASSERT_EQ(lines.size(), cases.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto& [mode, prune] = cases[i];
    EXPECT_EQ(lines[i].at("mode"), '"' + mode + '"');
    EXPECT_EQ(lines[i].at("prune"), prune);
    EXPECT_TRUE(prune == "true" || lines[i].at("pruned") == "false") << mode;
  }
  const JsonLine shared{
      {"workload", "\"cora-gcn\""}, {"graph", "\"generated_cora\""}, {"precision", "\"fp32\""}};
  for (const JsonLine& line : lines) {
    for (const auto& [key, value] : shared) EXPECT_EQ(line.at(key), value);
    for (const char* key : {"epoch_ms", "setup_s", "kernels"}) EXPECT_GT(number(line, key), 0);
    EXPECT_GT(number(line, "peak_mib"), 14.8) << "the features alone take that much";
  }
  const JsonLine& eager = lines[0];
  const JsonLine& captured = lines[3];
  EXPECT_EQ(eager.at("sparse_features"), "false");
  EXPECT_LT(number(captured, "kernels"), number(eager, "kernels"));
  EXPECT_EQ(number(captured, "graph_launches"), device().is_cuda() ? 1 : 0);
}

TEST_P(Commands, BenchTimesOnlyWhatItsFlagsName) {
  const auto lines = json_of(
      "bench --only cora-gcn --seconds 0 --mode max-autotune-no-cudagraphs --prune off "
      "--sparse-features off --device " +
      GetParam());
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].at("mode"), "\"max-autotune-no-cudagraphs\"");
  EXPECT_EQ(lines[0].at("pruned"), "false");
  EXPECT_EQ(lines[0].at("sparse_features"), "false");
  EXPECT_EQ(lines[0].at("graph_launches"), "0");
}

TEST_P(Commands, BenchGoesOnAfterACaseThatCannotFit) {
  // One weight matrix of this width is larger than a process's whole address space.
  const auto lines = json_of(
      "bench --dataset generated --model gcn --hidden 100000000000000 "
      "--mode eager fused --prune on --device " +
      GetParam());
  ASSERT_EQ(lines.size(), 2U);
  for (const JsonLine& line : lines) {
    EXPECT_TRUE(contains(line.at("error"), "memory")) << line.at("error");
    EXPECT_FALSE(line.contains("epoch_ms"));
  }
}

TEST_P(Commands, DemoSaysThatItUsesTheGeneratedGraph) {
  const Outcome outcome = run_edgefuse("demo --device " + GetParam());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* fragment : {"Cora could not be had", "test accuracy", "eager", "compiled"}) {
    EXPECT_TRUE(contains(outcome.out, fragment)) << outcome.out;
  }
}

}  // namespace
}  // namespace edgefuse::testing
