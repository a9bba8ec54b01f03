// Weights are served as they were trained, or not at all.

#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/datasets/formats/npy.h>

#include "cli/own_data.h"

namespace edgefuse::testing {
namespace {

class ServedWeights : public OwnData {
 protected:
  std::string predict_with(const std::string& name) const {
    return fmt::format(
        "predict --mode eager --dataset {0}/graph.npz --weights {0}/{1}.safetensors --logits {2} ",
        models, name, file("logits.npy"));
  }
  std::string sample_of(const std::string& name) const {
    return fmt::format("{}/{}.sample.safetensors", models, name);
  }
  Tensor logits() const { return detail::read_npy(file("logits.npy")).numbers(); }

  std::string models = fixture_file("models");
};

TEST_F(ServedWeights, KeepTheirPreprocessingAndClasses) {
  json_of(train + "--epochs 20 --out " + model);
  json_of(fmt::format("export --checkpoint {} --out {}", model, file("w.safetensors")));
  json_of(
      fmt::format("export --weights {} --out {}", file("w.safetensors"), file("v.safetensors")));
  const Outcome exported = run_edgefuse("predict --weights " + file("v.safetensors") + tables);
  EXPECT_TRUE(exported.out.starts_with("id,prediction,p_art,p_law\n")) << exported.err;
  EXPECT_EQ(exported.out, run_edgefuse("predict --checkpoint " + model + tables).out);
}

TEST_F(ServedWeights, OfFormat1StillOpen) {
  json_of(
      fmt::format("predict --mode eager --dataset {0}/graph.h5 --weights {0}/weights.safetensors "
                  "--logits {1}",
                  kept, file("logits.npy")));
  EXPECT_TRUE(agree(logits(), detail::read_npy(kept + "/logits.npy").numbers()));
}

TEST_F(ServedWeights, FromPyGNeedMetadataASampleOrFlags) {
  for (const auto& [name, flags] :
       {std::pair<std::string, std::string>{"relu_gat", "--model gat --activation relu"},
        {"max_sage", "--model sage --aggr max"},
        {"loopless_gcn", "--model gcn --add-self-loops off"},
        {"lazy_gat", "--model gat --activation relu"}}) {
    EXPECT_TRUE(refuses(predict_with(name), "--sample")) << name;
    const Tensor expected = read_safetensors(sample_of(name)).tensors.at("output");
    for (const std::string& command :
         {predict_with(name + ".described"), predict_with(name) + "--sample " + sample_of(name),
          predict_with(name) + flags}) {
      std::filesystem::remove(file("logits.npy"));
      json_of(command);
      EXPECT_TRUE(agree(logits(), expected)) << command;
    }
  }
}

TEST_F(ServedWeights, SayWhatIsAssumedAndRefuseASampleThatDisagrees) {
  EXPECT_TRUE(contains(run_edgefuse(predict_with("max_sage") + "--model sage").err,
                       "assuming --activation relu --aggr mean --normalize off"));
  EXPECT_TRUE(refuses(predict_with("max_sage") + "--aggr sum --sample " + sample_of("max_sage"),
                      "no built-in model"));
  EXPECT_TRUE(contains(
      run_edgefuse(predict_with("transformer") + "--sample " + sample_of("transformer")).err,
      "agrees with --model transformer --activation elu --heads 2"));
}

}  // namespace
}  // namespace edgefuse::testing
