// No command loses a model that was trained, or is being trained.

#include <edgefuse/datasets/formats/hdf5.h>

#include "cli/own_data.h"

namespace edgefuse::testing {
namespace {

class KeepingModels : public OwnData {
 protected:
  int64_t epochs_in(const std::string& name) const {
    return detail::load_hdf5(file(name)).numbers("history/lr").numel();
  }
  bool exists(const std::string& name) const { return std::filesystem::exists(file(name)); }
  std::filesystem::perms mode_of(const std::string& name) const {
    return std::filesystem::status(file(name)).permissions();
  }

  std::string to_model = train + "--out " + model;
};

TEST_F(KeepingModels, TrainingAgainKeepsTheOldCheckpointUnderANumber) {
  json_of(to_model + " --epochs 1");
  const std::string first = text("model.h5");
  EXPECT_TRUE(contains(run_edgefuse(to_model + " --epochs 2").err, "model.1.h5"));
  json_of(to_model + " --epochs 3 --runs 2 --save-seconds 0");
  EXPECT_EQ(text("model.1.h5"), first);
  EXPECT_EQ(epochs_in("model.2.h5"), 2);
  json_of(to_model + " --epochs 4 --resume");
  json_of(to_model + " --epochs 5 --overwrite");
  EXPECT_EQ(epochs_in("model.h5"), 5);
  EXPECT_FALSE(exists("model.3.h5"));
}

TEST_F(KeepingModels, NoOtherFileIsTakenForACheckpoint) {
  std::filesystem::copy(kept + "/graph.h5", model);
  const std::string graph = text("model.h5");
  for (const char* flag : {"", " --overwrite"})
    EXPECT_TRUE(refuses(to_model + flag, "is not a checkpoint"));
  EXPECT_EQ(text("model.h5"), graph);

  std::filesystem::resize_file(model, 0);
  json_of(to_model + " --epochs 1");
  EXPECT_FALSE(exists("model.1.h5")) << "an empty file holds nothing to keep";
  EXPECT_TRUE(refuses(fmt::format("convert --dataset {}/graph.h5 --out {}", kept, model),
                      "holds a trained model"));
  std::filesystem::permissions(model, std::filesystem::perms::owner_read);
  EXPECT_TRUE(refuses(to_model, "read-only"));
}

TEST_F(KeepingModels, ExportKeepsOldWeightsToo) {
  detail::write_file_atomically(file("w.safetensors"), "from PyG");
  const std::string write =
      fmt::format("export --checkpoint {}/checkpoint.h5 --out {}", kept, file("w.safetensors"));
  json_of(write);
  json_of(write + " --overwrite");
  EXPECT_EQ(text("w.1.safetensors"), "from PyG");
  EXPECT_FALSE(exists("w.2.safetensors"));
}

TEST_F(KeepingModels, APrivateFileStaysPrivate) {
  constexpr auto kPrivate =
      std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  const std::string run = to_model + " --epochs 1 --history " + file("h.csv");
  json_of(run);
  for (const char* name : {"model.h5", "h.csv"}) std::filesystem::permissions(file(name), kPrivate);
  json_of(run);
  for (const char* name : {"model.h5", "model.1.h5", "h.csv"})
    EXPECT_EQ(mode_of(name), kPrivate) << name;
}

TEST_F(KeepingModels, AHangupOrAClosedPipeSavesTheRun) {
  for (const auto& [signal, status] : {std::pair{"HUP", 129}, {"PIPE", 141}}) {
    const Outcome stopped =
        run_edgefuse(to_model + " --overwrite --epochs 100000000 --save-seconds 0.2",
                     "env --default-signal " + signal_after_a_save(model, signal, "0.05"));
    ASSERT_EQ(stopped.status, status) << stopped.err;
    EXPECT_TRUE(contains(stopped.err, fmt::format("after epoch {},", epochs_in("model.h5"))));
  }
}

TEST_F(KeepingModels, ResumingTakesTheRunFlagsFromTheCheckpoint) {
  json_of(to_model + " --epochs 1 --precision tf32 --prune off --opt-level 2 --select macro-f1");
  const std::string resume =
      fmt::format("train --nodes {0}/nodes.csv --edges {0}/edges.csv --resume {1} ", kept, model);
  EXPECT_EQ(json_of(resume + "--epochs 2").back().at("mode"), "\"eager\"");
  json_of(resume + "--epochs 3 --opt-level 1");
  const Settings saved = detail::load_hdf5(model).attributes;
  for (const auto& [name, value] : Settings{{"run_precision", "tf32"},
                                            {"run_prune", "off"},
                                            {"run_device", "cpu"},
                                            {"run_opt-level", "1"},
                                            {"select", "macro-f1"}})
    EXPECT_EQ(saved.at("settings/" + name), value);
  EXPECT_TRUE(refuses(resume + "--select loss", "cannot resume with select"));
}

// The losses are those that the release which wrote these files went on to.
TEST_F(KeepingModels, OfFormat1GoOnAsTheyBeganAlsoWhenResumedTwice) {
  const auto loss_at = [&](const std::string& name, const std::string& data, int epochs) {
    json_of(fmt::format("train {} --resume {}/{} --epochs {} --out {}", data, kept, name,
                        epochs - 1, file(name)));
    return number(
        json_of(fmt::format("train {} --resume {} --epochs {}", data, file(name), epochs)).back(),
        "final_loss");
  };
  EXPECT_NEAR(loss_at("checkpoint.h5", tables, 12), 0.5764115, 1e-6);
  EXPECT_NEAR(loss_at("links.h5", "--mode eager --device cpu --edges " + kept + "/likes.csv", 8),
              0.6873676, 1e-6);
}

}  // namespace
}  // namespace edgefuse::testing
