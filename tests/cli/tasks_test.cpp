// Whole graphs, links, and the models that reach several hops.

#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/train/checkpoint/checkpoint.h>

#include "cli/program.h"
#include "support/checks.h"
#include "train/graph_sets.h"

namespace edgefuse::testing {
namespace {

// Eager, since other tests hold compiled training against it.
class OtherTasks : public ::testing::Test {
 protected:
  std::string file(const std::string& name) const { return folder_.path() / name; }

  void expect_resuming_to_change_nothing(const std::string& data, const std::string& flags) const {
    const auto train = [&](const std::string& more) {
      return json_of(fmt::format("train --mode eager {} --out {} {}", data, file("model.h5"), more))
          .back();
    };
    const JsonLine whole = train(flags + " --epochs 6");
    train(flags + " --epochs 3");
    const JsonLine resumed = train("--resume --epochs 6");
    for (const char* key : {"final_loss", "test_roc_auc", "test_hits"})
      EXPECT_EQ(resumed.at(key), whole.at(key));
  }

  std::string predictions(const std::string& flags) const {
    const Outcome outcome = run_edgefuse("predict --mode eager " + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  /// Those of the checkpoint, which its exported weights must give too.
  std::string predictions_of_both_files(const std::string& data) const {
    json_of(
        fmt::format("export --checkpoint {} --out {}", file("model.h5"), file("w.safetensors")));
    std::string text = predictions(fmt::format("{} --checkpoint {}", data, file("model.h5")));
    EXPECT_EQ(predictions(fmt::format("{} --weights {}", data, file("w.safetensors"))), text);
    return text;
  }

 private:
  detail::TemporaryFolder folder_;
};

TEST_F(OtherTasks, GraphsAreTrainedResumedExportedAndPredicted) {
  save_dataset(rings_and_stars(40), file("set.h5"));
  const std::string data = "--dataset " + file("set.h5");
  for (const char* model : {"gine --pooling mean", "gat", "sgc"}) {
    expect_resuming_to_change_nothing(data,
                                      fmt::format("--model {} --layers 2 --batch-size 10", model));
    const std::string text = predictions_of_both_files(data);
    EXPECT_TRUE(text.starts_with("graph,prediction,p_0,p_1\n0,")) << text;
    EXPECT_EQ(std::ranges::count(text, '\n'), 41);
  }
  EXPECT_TRUE(contains(run_edgefuse(fmt::format("export --checkpoint {} --kernels {}",
                                                file("model.h5"), file("kernels")))
                           .err,
                       "of whole graphs"));
  const auto lines =
      json_of(fmt::format("train {} --mode eager --model gin --epochs 2 --folds 4", data));
  EXPECT_EQ(number(lines.back(), "runs"), 4);
  EXPECT_TRUE(
      contains(run_edgefuse(fmt::format("train {} --fanout 2,2", data)).err, "labels on nodes"));
}

TEST_F(OtherTasks, AGraphSetKeepsItsOwnSplit) {
  const Dataset data = random_split(rings_and_stars(40));
  save_dataset(data, file("set.h5"));
  EXPECT_TRUE(identical(load_dataset(file("set.h5")).test, data.test));
}

TEST_F(OtherTasks, LinksNeedNoLabelsAndAreScoredByTheirIds) {
  std::string edges = "source,target\n";
  for (int node = 0; node < 60; ++node)
    edges += fmt::format("n{0},n{1}\nn{0},n{2}\n", node, (node + 1) % 60, (node * 7 + 3) % 60);
  detail::write_file_atomically(file("edges.csv"), edges);
  const std::string data = "--edges " + file("edges.csv");
  expect_resuming_to_change_nothing(
      data, "--task link --model sage --undirected --embedding 5 --hits-k 2");

  const std::string flags =
      fmt::format("{} --checkpoint {} --pairs {}", data, file("model.h5"), file("pairs.csv"));
  detail::write_file_atomically(file("pairs.csv"), "from,to\nn5,n40\nn40,n5\n");
  const std::string text = predictions(flags);
  EXPECT_TRUE(text.starts_with("source,target,score,probability\nn5,n40,")) << text;
  EXPECT_TRUE(contains(text, "\nn40,n5,"));
  EXPECT_EQ(
      predictions_of_both_files(fmt::format("{} --undirected --pairs {}", data, file("pairs.csv"))),
      text);
  const Checkpoint saved = load_checkpoint(file("model.h5"));
  EXPECT_EQ(load_graph("", file("edges.csv"), saved.preprocessing).num_nodes(), 60);
  detail::write_file_atomically(file("pairs.csv"), "from,to\nn5,n60\n");
  EXPECT_TRUE(contains(run_edgefuse("predict " + flags).err, "n60"));
  EXPECT_TRUE(contains(run_edgefuse("predict " + flags + " --out " + file("pairs.csv")).err,
                       "this command reads it"));
  EXPECT_TRUE(contains(run_edgefuse(fmt::format("export --checkpoint {} --kernels {}",
                                                file("model.h5"), file("kernels")))
                           .err,
                       "this one is of links"));
}

TEST_F(OtherTasks, AppnpAndSgcLearnAndKeepTheirHops) {
  for (const char* model : {"appnp --hops 3 --alpha 0.2", "sgc --hops 3"}) {
    const std::string flags = fmt::format("train --dataset generated --model {}", model);
    EXPECT_GT(
        number(json_of(fmt::format("{} --epochs 40 --out {}", flags, file("model.h5"))).back(),
               "test_accuracy"),
        0.6);
    predictions_of_both_files("--dataset generated");
    EXPECT_TRUE(contains(run_edgefuse(flags + " --fanout 2,2").err, "several hops at once"));
  }
}

}  // namespace
}  // namespace edgefuse::testing
