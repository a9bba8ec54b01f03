// From the user's files to predictions, and from PyG's weights to PyG's logits.

#include "cli/own_data.h"

#include <fmt/format.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/datasets/formats/hdf5.h>

#include "fixtures/fixture.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

TEST_F(OwnData, TrainsAndPredictsInTheUsersWords) {
  const Outcome trained =
      run_edgefuse(fmt::format("{} --epochs 150 --dropout 0 --lr 0.03 --out {} --history {} {}",
                               train, model, file("h.csv"), file("h.svg")));
  ASSERT_EQ(trained.status, 0) << trained.err;
  for (const char* fact :
       {"undirected", "1 isolated", "1 self loops", "art (", "town (2 categories)"})
    EXPECT_TRUE(contains(trained.err, fact));
  EXPECT_TRUE(text("h.csv").starts_with("epoch,train_loss,val_loss,val_accuracy,lr,"));
  EXPECT_TRUE(contains(text("h.svg"), "<polyline"));

  const std::string predict = "predict --checkpoint " + model + tables;
  const std::string printed = run_edgefuse(predict).out;
  EXPECT_TRUE(printed.starts_with("id,prediction,p_art,p_law\n'=ann,art,")) << printed;
  EXPECT_TRUE(contains(printed, "\nlee,law,")) << "an unlabelled node";
  const std::string compiled = predict.substr(0, predict.find("--mode"));
  json_of(fmt::format("{} --out {} --attention {} --embeddings {}", compiled, file("p.csv"),
                      file("a.csv"), file("e.csv")));
  EXPECT_TRUE(contains(text("p.csv"), "\nlee,law,"));
  EXPECT_TRUE(text("e.csv").starts_with("id,0,1,2,3\n"));
  EXPECT_TRUE(contains(text("a.csv"), "\n1,lone,lone,0,1\n"));

  EXPECT_TRUE(refuses(predict + "--out " + model, "this command reads it"));
  EXPECT_TRUE(refuses(predict + "--model gcn", "model is gat, not gcn"));
  EXPECT_TRUE(refuses("predict --dataset generated --checkpoint " + model, "1433 features"));
  EXPECT_TRUE(refuses("train" + tables, "--label"));
  EXPECT_TRUE(refuses(train + "--class-weights opera=2", "no class 'opera'"));
}

TEST_F(OwnData, InAFolderIsNeverOverwritten) {
  for (const char* name : {"nodes.csv", "edges.csv"})
    std::filesystem::copy(kept + "/" + name, file(name));
  const std::string predict = fmt::format(
      "predict --checkpoint {}/checkpoint.h5 --mode eager --dataset {} ", kept, file(""));
  EXPECT_TRUE(refuses(predict + "--out " + file("nodes.csv"), "this command reads it"));
  EXPECT_TRUE(refuses(predict + "--logits " + file("edges.csv"), "this command reads it"));
  for (int time = 0; time < 2; ++time) json_of(predict + "--out " + file("p.csv"));

  std::filesystem::remove(file("edges.csv"));
  for (const char* future_input : {"edges.csv", "edge_weight.npy"})
    EXPECT_TRUE(refuses(predict + "--logits " + file(future_input), "if it is there"));
  detail::write_file_atomically(file("logits.npy"), "from the last run");
  EXPECT_TRUE(refuses(predict + "--logits " + file("logits.npy"), "no array 'x'"));
  detail::write_file_atomically(file("raw/notes.txt"), "no part of a published set");
  for (const char* input : {"y.npy", "SET_A.txt", "SET_node_labels.txt", "raw/num-node-list.csv",
                            "raw/edge.csv", "split/time/valid.csv"}) {
    detail::write_file_atomically(file(input), "0,1");
    EXPECT_TRUE(refuses(predict + "--logits " + file(input), "this command reads it"));
  }
  EXPECT_FALSE(refuses(predict + "--logits " + file("y.npy"), "this command reads it"))
      << "a published set has no arrays";
  EXPECT_TRUE(refuses(fmt::format("predict --checkpoint {}/checkpoint.h5 --dataset {} --out {}",
                                  kept, file("raw"), file("split/time/valid.csv")),
                      "this command reads it"))
      << "a set is also named by its raw/";
}

TEST_F(OwnData, IsNotWrittenOrPreparedOtherwiseThanAsked) {
  const std::string checkpoint = fmt::format(" --checkpoint {}/checkpoint.h5 ", kept);
  const std::string predict = "predict" + checkpoint + tables;
  EXPECT_TRUE(refuses(predict + "--out " + file("p.NPY"), "end its name in .csv"));
  EXPECT_TRUE(refuses(predict + "--embeddings " + file("e.txt"), ".npy or .csv"));
  EXPECT_TRUE(refuses(train + "--history " + file("h.png"), ".svg"));
  EXPECT_TRUE(refuses("train" + tables + "--out " + file("m.SafeTensors"), "`edgefuse export`"));
  EXPECT_TRUE(refuses(
      "convert" + tables.substr(0, tables.find("--mode")) + "--out " + file("g.npz"), ".h5"));
  EXPECT_TRUE(refuses("export" + checkpoint + "--out " + model, ".safetensors"));
  EXPECT_TRUE(refuses("info --dataset generated --ignore age", "only in tables"));
  const std::string converted = fmt::format("info --dataset {}/graph.h5 --label ", kept);
  EXPECT_TRUE(refuses(converted + "age", "'age' can be chosen only in tables"));
  EXPECT_TRUE(refuses(converted + "none", "left out with 'none' only in tables"));
  json_of(converted + "Topic");
  EXPECT_TRUE(refuses(train + "--class-weights 0,0", "cannot all be 0"));

  const std::string notes =
      run_edgefuse(predict + "--normalize-features on --scale-features off").err;
  EXPECT_TRUE(contains(notes, "trained with --normalize-features off"));
  EXPECT_TRUE(contains(notes, "--scale-features has no effect"));
  EXPECT_FALSE(contains(run_edgefuse(predict + "--normalize-features off --scale-features on").err,
                        "-features"));
}

TEST_F(OwnData, ThatARunResumesFromIsNeverOverwritten) {
  detail::write_file_atomically(file("edges.txt"), "0 1\n1 2\n2 3\n");
  detail::write_file_atomically(file("labels.txt"), "a\nb\na\nb\n");
  const std::string run = fmt::format("train --mode eager --edges {} ", file("edges.txt"));
  json_of(
      fmt::format("{} --epochs 1 --label {} --out {}", run, file("labels.txt"), file("m.ckpt")));
  const std::string resume = run + "--epochs 2 --resume " + file("m.ckpt");
  EXPECT_TRUE(refuses(resume + " --history " + file("labels.txt"), "reads it"));
  EXPECT_TRUE(refuses(resume + " --out " + model + " --history " + file("m.ckpt"), "reads it"));
  json_of(resume + " --out " + file("m.ckpt"));
}

TEST_F(OwnData, OnStandardOutputFollowsWhatIsThere) {
  const std::string predict = fmt::format("predict --checkpoint {}/checkpoint.h5 {}", kept, tables);
  const std::string table = run_edgefuse(predict).out;
  ASSERT_TRUE(table.starts_with("id,prediction"));
  EXPECT_EQ(run_edgefuse(predict, R"(sh -c 'echo before; "$0" "$@"; echo after')").out,
            "before\n" + table + "after\n");
  EXPECT_EQ(run_edgefuse(predict + "--out /dev/fd/3", R"(sh -c 'echo before; "$0" "$@" 3>&1')").out,
            "before\n" + table);
  EXPECT_TRUE(refuses(predict + "--out -", "/dev/stdout"));
}

TEST_F(OwnData, RemembersTheTaskOfArrays) {
  detail::save_hdf5(file("graph.h5"),
                    {.arrays = {{"x", {tensor<float>({1, 2, 3})}},
                                {"y", {tensor<float>({10.5, 20.5, 30.5})}},
                                {"edge_index", {tensor<int64_t>({0, 1}, {2, 1})}}}});
  const std::string data = fmt::format(" --dataset {} --mode eager ", file("graph.h5"));
  EXPECT_TRUE(refuses("train" + data, "--task regression"));
  EXPECT_NE(
      json_of("train --task regression --epochs 2 --out " + model + data).back().at("test_mae"),
      "null");
  EXPECT_TRUE(
      run_edgefuse("predict --checkpoint " + model + data).out.starts_with("id,prediction\n0,"));
}

TEST_F(OwnData, GoesOnAfterCtrlCAsIfNothingHadHappened) {
  const std::string flags =
      "--seed 4 --optimizer adamw --schedule step --decay-every 9 --decay-factor 0.99 --clip-norm "
      "1 --class-weights balanced ";
  const Outcome stopped =
      run_edgefuse(train + flags + "--epochs 100000000 --save-seconds 1 --out " + model,
                   signal_after_a_save(model, "INT", "0.3"));
  ASSERT_EQ(stopped.status, 130) << stopped.err;
  const int64_t saved = detail::load_hdf5(model).numbers("history/lr").numel();
  EXPECT_TRUE(contains(stopped.err, fmt::format("after epoch {}", saved)));
  const std::string epochs = fmt::format("--epochs {} ", saved + 20);
  const JsonLine resumed = json_of("train" + tables + epochs + "--resume --out " + model).back();
  EXPECT_EQ(resumed.at("final_loss"), json_of(train + flags + epochs).back().at("final_loss"));
  EXPECT_TRUE(refuses(train + "--lr 0.5 --resume " + model, "cannot resume with lr"));
}

TEST_F(OwnData, KeepsItsCheckpointThroughKillsAndFullDisks) {
  json_of(train + "--epochs 1 --out " + model);
  int64_t epochs = 1;
  // It spends nearly all of its time saving.
  for (const char* seconds : {"0", "0.007", "0.03", "0.11"}) {
    run_edgefuse(train + "--epochs 100000000 --save-seconds 0 --resume " + model,
                 signal_after_a_save(model, "KILL", seconds));
    const int64_t saved =
        detail::load_hdf5(model, /*needs_checksum=*/true).numbers("history/lr").numel();
    EXPECT_GT(saved, epochs);
    epochs = saved;
  }
  const std::string whole = text("model.h5");
  EXPECT_TRUE(
      refuses(train + "--epochs 2 --out " + model, "File too large", "prlimit --fsize=5000"));
  EXPECT_TRUE(refuses(train + "--epochs 2 --out /dev/full", "No space left"));
  EXPECT_EQ(text("model.h5"), whole);

  const std::string predict = "predict --checkpoint " + model + tables;
  detail::Hdf5Contents contents = detail::load_hdf5(model);
  contents.attributes["format_version"] = std::to_string(3);
  detail::save_hdf5(model, contents);
  EXPECT_TRUE(refuses(predict, "newer edgefuse"));
  detail::write_file_atomically(model, whole.substr(0, whole.size() / 2));
  EXPECT_TRUE(refuses(predict, "cut short"));
}

// These files stand for what users have stored. Never write them anew.
TEST_F(OwnData, OfFormat1StillOpens) {
  const Tensor expected = detail::read_npy(kept + "/logits.npy").numbers();
  for (const std::string& data :
       {tables, fmt::format(" --dataset {}/graph.h5 --mode eager ", kept)}) {
    json_of(fmt::format("predict --checkpoint {}/checkpoint.h5 --logits {} {}", kept,
                        file("logits.npy"), data));
    EXPECT_TRUE(agree(detail::read_npy(file("logits.npy")).numbers(), expected));
    const JsonLine resumed =
        json_of(fmt::format("train --resume {}/checkpoint.h5 --epochs 12 --out {} {}", kept, model,
                            data))
            .back();
    EXPECT_NEAR(number(resumed, "final_loss"),
                number(json_of(train + "--epochs 12 --input-dropout 0.6").back(), "final_loss"),
                1e-5);
  }
  EXPECT_TRUE(refuses("info --dataset " + kept + "/checkpoint.h5", "not an edgefuse graph"));
}

TEST_F(OwnData, ExportsWeightsAndKernelsThatNeedNoCompiler) {
  const std::string checkpoint = fmt::format(" --checkpoint {}/checkpoint.h5 ", kept);
  json_of(fmt::format("export {} --out {} --kernels {}", checkpoint, file("w.safetensors"),
                      file("kernels")));
  const std::string predict =
      fmt::format("predict --dataset {}/graph.h5 --weights {} --device cpu --logits {}", kept,
                  file("w.safetensors"), file("l.npy"));
  EXPECT_TRUE(refuses(predict, "needs a C++ compiler", "env EDGEFUSE_CXX=none"));
  ASSERT_EQ(run_edgefuse(predict + " --kernels " + file("kernels"), "env EDGEFUSE_CXX=none").status,
            0);
  EXPECT_TRUE(agree(detail::read_npy(file("l.npy")).numbers(),
                    detail::read_npy(kept + "/logits.npy").numbers()));
}

EDGEFUSE_DEVICE_SUITE(PyGWeights);

TEST_P(PyGWeights, GivePyGsLogits) {
  const detail::TemporaryFolder folder;
  const std::string logits = folder.path() / "logits.npy";
  const std::string models = fixture_file("models");
  for (const std::string name : {"gcn", "gat", "gatv2", "transformer", "sage"}) {
    json_of(
        fmt::format("predict --dataset {0}/graph.npz --weights {0}/{1}.safetensors --logits {2} "
                    "--model {1} --device {3} {4}",
                    models, name, logits, GetParam(), name == "transformer" ? "--heads 2" : ""));
    const Tensor expected = read_safetensors(fmt::format("{}/{}.sample.safetensors", models, name))
                                .tensors.at("output");
    EXPECT_TRUE(agree(detail::read_npy(logits).numbers(), expected)) << name;
  }
  const auto verify = [&](const char* name) {
    return fmt::format(
        "verify --weights {0}/{1}.safetensors --sample {0}/{1}.sample.safetensors --device {2} ",
        models, name, GetParam());
  };
  EXPECT_LT(number(json_of(verify("weighted_gcn")).back(), "relative_error"), 1e-5);
  EXPECT_LT(number(json_of(verify("edge_gat") + "--activation relu").back(), "relative_error"),
            1e-5);
  const Outcome wrong = run_edgefuse(verify("edge_gat") + "--mode eager");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(contains(wrong.err, "agree with --activation relu"));
}

}  // namespace
}  // namespace edgefuse::testing
