// Data that reaches a model otherwise than it did in training.

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/formats/npy.h>

#include "cli/own_data.h"

namespace edgefuse::testing {
namespace {

/// A ring of four labelled nodes, whose edges come in several ways.
class SmallTables : public OwnData {
 protected:
  SmallTables() {
    for (const auto& [name, contents] :
         {std::pair{"nodes.csv", "id,age,size,label\na,20,1,x\nb,30,2,y\nc,40,5,x\nd,50,3,y\n"},
          {"bare.csv", "source,target\na,b\nb,c\nc,d\nd,a\nc,a\n"},
          {"light.csv", "source,target,weight\na,b,1\nb,c,2\nc,d,3\nd,a,4\nc,a,5\n"},
          {"heavy.csv", "source,target,weight\na,b,10\nb,c,20\nc,d,30\nd,a,40\nc,a,50\n"}})
      detail::write_file_atomically(file(name), contents);
  }

  std::string with(const std::string& edges) const {
    return fmt::format(" --nodes {} --edges {}.csv ", file("nodes.csv"), file(edges));
  }
  void train_on(const std::string& data) const {
    json_of("train --mode eager --epochs 1 --out " + model + data);
  }
  std::string converted(const std::string& data) const {
    json_of("convert --out " + file("graph.h5") + data);
    return fmt::format(" --dataset {} ", file("graph.h5"));
  }

  std::string predict = "predict --mode eager --checkpoint " + model;
};

TEST_F(SmallTables, ConvertedOtherwiseThanForTheModelAreRefused) {
  const std::string cause = "converted with other columns, scales or categories";
  train_on(with("bare") + "--scale-features off");
  EXPECT_TRUE(refuses(predict + converted(with("bare")), cause));
  EXPECT_TRUE(refuses(
      predict + converted(with("bare") + "--scale-features off --features size age"), cause));
  EXPECT_EQ(run_edgefuse(predict + converted(with("bare") + "--scale-features off")).status, 0);

  train_on(with("light"));
  EXPECT_TRUE(refuses(predict + converted(with("heavy")), cause));
  EXPECT_FALSE(contains(run_edgefuse(predict + converted(with("light"))).err, "encoded alike"));
  EXPECT_TRUE(
      refuses("info --task regression" + converted(with("light")), "are for classification"));
  EXPECT_TRUE(refuses("convert --task link --out " + file("l.h5") + with("bare"), "link task"));
}

TEST_F(SmallTables, NeedOnlyTheEdgeColumnsThatTheModelReads) {
  train_on(with("light") + "--model sage");
  const Outcome weighted = run_edgefuse(predict + with("light"));
  ASSERT_EQ(weighted.status, 0) << weighted.err;
  EXPECT_EQ(run_edgefuse(predict + with("bare")).out, weighted.out);
  EXPECT_EQ(run_edgefuse(predict + converted(with("heavy"))).out, weighted.out);
  train_on(with("light") + "--model gcn");
  EXPECT_TRUE(refuses(predict + with("bare"), "the model's edge weights"));
}

TEST_F(SmallTables, GiveAnExportedModelNoWeightsThatItNeverSaw) {
  train_on(with("bare") + "--model gcn --scale-features off");
  json_of(fmt::format("export --checkpoint {} --out {}", model, file("w.safetensors")));
  const Outcome exported =
      run_edgefuse("predict --mode eager --weights " + file("w.safetensors") + with("heavy"));
  ASSERT_EQ(exported.status, 0) << exported.err;
  EXPECT_EQ(exported.out, run_edgefuse(predict + with("bare")).out);
}

TEST_F(SmallTables, ServeAModelThatWasTrainedOnAnArray) {
  detail::write_file_atomically(
      file("x.npy"), detail::encode_npy(tensor<float>({20, 1, 30, 2, 40, 5, 50, 3}, {4, 2})));
  detail::write_file_atomically(file("y.txt"), "x\ny\nx\ny\n");
  detail::write_file_atomically(file("ring.txt"), "0 1\n1 2\n2 3\n3 0\n2 0\n");
  const std::string arrays =
      fmt::format(" --nodes {} --edges {} ", file("x.npy"), file("ring.txt"));
  train_on(arrays + "--model sage --label " + file("y.txt"));
  const auto logits = [&](const std::string& data) {
    json_of(predict + data + "--logits " + file("l.npy"));
    return text("l.npy");
  };
  EXPECT_EQ(logits(with("bare") + "--ignore label "), logits(arrays));
  EXPECT_TRUE(refuses(predict + " --edges " + file("bare.csv"), "has no node features, but"));
  EXPECT_TRUE(contains(run_edgefuse(predict + converted(with("bare"))).err, "saved scaled"));
}

TEST_F(SmallTables, GiveAModelOfDegreesThoseOfTheGraphThatItSees) {
  const std::string edges = " --edges " + file("bare.csv");
  train_on(with("bare") + "--features none --undirected --model sage");
  const Outcome expected = run_edgefuse(predict + edges);
  ASSERT_EQ(expected.status, 0) << expected.err;
  EXPECT_EQ(run_edgefuse(predict + converted(edges)).out, expected.out);
  const Outcome with_features = run_edgefuse(predict + converted(with("bare")));
  EXPECT_EQ(with_features.out, expected.out);
  EXPECT_TRUE(contains(with_features.err, "trained on degrees"));
  EXPECT_FALSE(contains(with_features.err, "saved scaled"));
}

TEST_F(SmallTables, SayWhyTrainingCannotGoOn) {
  train_on(with("light"));
  const std::string resume = "train --mode eager --resume " + model + with("light");
  EXPECT_TRUE(refuses(resume + "--model gcn", "--model gcn: the checkpoint was trained with gat"));
  EXPECT_TRUE(refuses(resume + "--label size", "cannot resume: the labels"));
}

TEST_F(SmallTables, TellAClassInAListOfLabelsFromItsHeader) {
  for (const char* list : {"y \nn \ny \nn \n", "n\ny\nn\nn\n",
                           "Survey\r\n\r\nlabel\r\ny\r\nn\r\ny\r\nn\r\n", "# y\n0\n1\n0\n1\n"}) {
    detail::write_file_atomically(file("y.txt"), list);
    const std::string flags = fmt::format("--edges {} --label {}", file("bare.csv"), file("y.txt"));
    EXPECT_EQ(json_of("info " + flags).back().at("classes"), "2") << list;
  }
}

TEST_F(SmallTables, SayWhichFlagsHaveNoEffect) {
  const auto notes = [](const std::string& arguments) { return run_edgefuse(arguments).err; };
  const std::string flags = "--split-seed 4 --split-shares 0.5,0.5,0 --scale-features off";
  EXPECT_FALSE(contains(notes("info" + with("bare") + flags), "no effect"));
  const std::string of_converted = notes("info" + converted(with("bare")) + flags);
  EXPECT_TRUE(contains(of_converted, "--split-seed have no effect"));
  EXPECT_TRUE(contains(of_converted, "--scale-features has no effect"));
  train_on(with("bare"));
  EXPECT_TRUE(contains(notes(predict + with("bare") + "--ignore age"), "--ignore has no effect"));
}

}  // namespace
}  // namespace edgefuse::testing
