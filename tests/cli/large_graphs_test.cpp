// Batches, memory, and several processes.

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/train/checkpoint/checkpoint.h>

#include "cli/program.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class LargeGraphs : public ::testing::Test {
 protected:
  LargeGraphs() {
    save_dataset(citation_graph({.nodes = 600,
                                 .edges = 4000,
                                 .features = 40,
                                 .nonzeros_per_row = 8,
                                 .val = 100,
                                 .test = 200}),
                 file("graph.h5"));
  }

  std::string file(const std::string& name) const { return folder_.path() / name; }

  // Of the 140 training nodes, the last batch has two: fewer than three processes.
  Outcome train(const std::string& out, const std::string& flags,
                const std::string& wrapper = "") const {
    return run_edgefuse(fmt::format("train --dataset {} --model sage --dropout 0 --fanout 4,3,2 "
                                    "--batch-size 46 --out {} {}",
                                    file("graph.h5"), file(out), flags),
                        wrapper);
  }

  std::vector<Tensor> weights(const std::string& name) const {
    std::vector<Tensor> all;
    for (const auto& entry : load_checkpoint(file(name)).progress.weights)
      all.push_back(entry.second);
    return all;
  }

 private:
  detail::TemporaryFolder folder_;
};

TEST_F(LargeGraphs, EightRunsAtOnceShareAnEmptyKernelCache) {
  const std::string eight_times = fmt::format(
      R"(EDGEFUSE_CACHE={} sh -c 'for i in 1 2 3 4 5 6 7 8; do "$0" "$@" & done; wait')",
      file("cache"));
  const Outcome outcome = run_edgefuse(
      fmt::format("train --dataset {} --model mlp --layers 1 --epochs 2 --device cpu --json",
                  file("graph.h5")),
      eight_times);
  const std::vector<JsonLine> lines = outcome.json();
  ASSERT_EQ(lines.size(), 16) << outcome.err;
  for (const JsonLine& line : lines)
    EXPECT_EQ(line.at("final_loss"), lines.front().at("final_loss"));
  EXPECT_FALSE(contains(outcome.err, "will not be kept"));
}

TEST_F(LargeGraphs, TrainFromAMappedFileAndPredictLayerByLayer) {
  const Outcome trained = train("model.h5", "--epochs 20 --feature-store mapped --json");
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_GT(number(trained.json().back(), "test_accuracy"), 0.5);
  const auto predicted = [&](const std::string& flags) {
    json_of(fmt::format("predict --dataset {} --checkpoint {} --logits {} --embeddings {} {}",
                        file("graph.h5"), file("model.h5"), file("logits.npy"),
                        file("embeddings.npy"), flags));
    return std::vector{detail::read_npy(file("logits.npy")).tensor,
                       detail::read_npy(file("embeddings.npy")).tensor};
  };
  EXPECT_TRUE(agree(predicted("--batch-size 50 --feature-store mapped"), predicted("")));
}

TEST_F(LargeGraphs, FlagsThatCannotWorkAreRefused) {
  for (const auto& [flags, reason] : {std::pair{"--batch-size 10", "needs --fanout"},
                                      {"--fanout 5,5 --layers 3", "3 layers"},
                                      {"--fanout 5,-2", "at least -1"},
                                      {"--feature-store mapped", "edgefuse convert"},
                                      {"--feature-store pinned --device cpu", "needs a GPU"}}) {
    const Outcome outcome = run_edgefuse(fmt::format("train --dataset generated {}", flags));
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_TRUE(contains(outcome.err, reason));
  }
}

TEST_F(LargeGraphs, ARunThatCannotFitSaysWhatItNeedsAndWhatToDo) {
  save_dataset(power_law_graph({.nodes = 200'000, .pairs = 400'000, .features = 4}),
               file("large.h5"));
  const std::string command = fmt::format(
      "train --dataset {} --device cpu --threads 2 --model sage --hidden 2048 --epochs 1",
      file("large.h5"));
  const Outcome outcome = run_edgefuse(command, "prlimit --data=1500000000");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "MiB are needed"));
  EXPECT_TRUE(contains(outcome.err, "--fanout 15,10 --batch-size 1024"));
}

TEST_F(LargeGraphs, ATableUnderALimitOnMemorySaysHowMuchWasAsked) {
  detail::write_file_atomically(file("edges.csv"), "source,target\n");
  std::filesystem::resize_file(file("edges.csv"), 2'000'000'000);  // A hole takes no disk.
  const Outcome outcome =
      run_edgefuse("info --edges " + file("edges.csv"), "prlimit --data=1500000000");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "on the host: asked for 1909 MiB more; use less data"));
}

class Processes : public LargeGraphs {
 protected:
  void SetUp() override {
    if (!EDGEFUSE_TEST_MPI) GTEST_SKIP() << "built without Open MPI";
  }

  // They talk through shared memory and loopback alone.
  static std::string mpirun(int processes) {
    return fmt::format(
        "OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo "
        "mpirun --allow-run-as-root --oversubscribe --bind-to none -n {}",
        processes);
  }
};

TEST_F(Processes, ReachTheWeightsOfOne) {
  const std::string flags = "--device cpu --epochs 3 --class-weights 1,2,3,0,1,1,1 --json";
  const JsonLine alone = train("1.h5", flags).json().at(0);
  for (const int processes : {2, 3}) {
    const Outcome outcome = train("n.h5", flags, mpirun(processes));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    ASSERT_EQ(outcome.json().size(), 2) << "only one of them reports";
    EXPECT_TRUE(agree(weights("n.h5"), weights("1.h5")));
    EXPECT_NEAR(number(outcome.json()[0], "final_loss"), number(alone, "final_loss"), 1e-5);
    EXPECT_NEAR(load_checkpoint(file("n.h5")).history.back().val.value_or(Score()).loss,
                load_checkpoint(file("1.h5")).history.back().val.value_or(Score()).loss, 1e-5);
  }
}

TEST_F(Processes, ReachTheWeightsOfOneOnLinks) {
  for (const std::string model : {"sage --hidden 8", "lightgcn"}) {
    const std::string command =
        "train --dataset generated --task link --fanout 3,2 --batch-size 3001 --epochs 1 "
        "--embedding 4 "
        "--device cpu --overwrite --model " +
        model + " --out ";
    ASSERT_EQ(run_edgefuse(command + file("1.h5")).status, 0);
    const Outcome outcome = run_edgefuse(command + file("n.h5"), mpirun(2));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_NEAR(load_checkpoint(file("n.h5")).history.back().val.value_or(Score()).loss,
                load_checkpoint(file("1.h5")).history.back().val.value_or(Score()).loss, 1e-6);
    EXPECT_TRUE(agree(weights("n.h5"), weights("1.h5")));
  }
}

TEST_F(Processes, EndWithAnErrorIfOneIsKilledAndThenResume) {
  const std::string kill_rank_1 =
      signal_after_a_save(file("cut.h5"), "KILL", "0", "[ $OMPI_COMM_WORLD_RANK = 1 ]");
  const Outcome killed =
      train("cut.h5", "--device cpu --epochs 1000000 --save-seconds 0", mpirun(2) + kill_rank_1);
  EXPECT_NE(killed.status, 0);
  const auto done = std::ssize(load_checkpoint(file("cut.h5")).history);
  const std::string flags = fmt::format("--device cpu --epochs {}", done + 3);
  ASSERT_EQ(train("cut.h5", flags + " --resume", mpirun(2)).status, 0);
  ASSERT_EQ(train("whole.h5", flags, mpirun(2)).status, 0);
  EXPECT_TRUE(identical(weights("cut.h5").front(), weights("whole.h5").front()));
}

// So much decay multiplies the weights by -4 at each step.
TEST_F(Processes, KeepTheLastGoodEpochWhenTheLossOverflows) {
  const Outcome outcome = train(
      "good.h5", "--device cpu --optimizer adamw --lr 1 --weight-decay 5 --epochs 99", mpirun(2));
  EXPECT_NE(outcome.status, 0);
  const size_t good = load_checkpoint(file("good.h5")).history.size();
  EXPECT_TRUE(contains(outcome.err, fmt::format("not finite at epoch {}:", good + 1)));
}

TEST_F(Processes, SumGradientsThroughNcclOnOneGpu) {
  if (!Device::cuda_available()) GTEST_SKIP() << "no GPU";
  const std::string flags = "--device cuda --epochs 3";
  ASSERT_EQ(train("1.h5", flags).status, 0);
  const Outcome outcome =
      train("n.h5", flags, "NCCL_DEBUG=INFO NCCL_SOCKET_IFNAME=lo " + mpirun(1));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "NCCL INFO"));
  EXPECT_TRUE(agree(weights("n.h5"), weights("1.h5")));
}

TEST_F(Processes, MustAgreeAndMustSample) {
  const Outcome unlike =
      train("x.h5", "--device cpu --epochs 1",
            mpirun(2) + R"( sh -c 'exec "$0" "$@" --seed $OMPI_COMM_WORLD_RANK')");
  EXPECT_NE(unlike.status, 0);
  EXPECT_TRUE(contains(unlike.err, "differ in their settings, seed"));
  EXPECT_TRUE(
      contains(run_edgefuse("train --dataset generated --device cpu", mpirun(2)).err, "--fanout"));
}

}  // namespace
}  // namespace edgefuse::testing
