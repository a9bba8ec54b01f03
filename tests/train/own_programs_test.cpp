// What a C++ program can get wrong, or put together otherwise than the command line does.

#include <cmath>

#include <fmt/format.h>

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class OwnPrograms : public ::testing::Test {
 protected:
  std::filesystem::path written(const char* name, std::string_view text) const {
    detail::write_file_atomically(folder.path() / name, text);
    return folder.path() / name;
  }

  std::string predictions(const Dataset& data, const Tensor& outputs) const {
    save_predictions(data, outputs, folder.path() / "predictions.csv");
    return detail::read_file(folder.path() / "predictions.csv");
  }

  detail::TemporaryFolder folder;
  std::filesystem::path edges = written("edges.csv", "source,target\na,b\nb,c\nc,d\nd,e\na,c\n");
  Dataset labelled = power_law_graph({.nodes = 50, .pairs = 100, .features = 3, .classes = 3});
  FitOptions briefly{
      .max_epochs = 2, .compile = {.mode = Mode::Eager}, .checkpoint = folder.path() / "model.h5"};
};

TEST_F(OwnPrograms, GetTheModelsTaskAndClassesForDataWithNoLabels) {
  const auto bare = written("new.csv", "id,size\na,1\nb,2\nc,3\nd,4\ne,5\n");
  for (const auto& [task, one, other] : {std::tuple{Task::Regression, "1.5", "2.5"},
                                         {Task::MultiLabel, "x", "x|y"},
                                         {Task::Classification, "x", "y"}}) {
    const auto nodes = written(
        "nodes.csv",
        fmt::format("id,size,label\na,1,{0}\nb,2,{1}\nc,3,{0}\nd,4,{1}\ne,5,{0}\n", one, other));
    const Dataset data = load_graph(nodes, edges, {.task = task});
    GCN model(1, data.num_classes());
    Adam adam(model.parameters());
    fit(model, adam, data, briefly);
    const Checkpoint saved = load_checkpoint(briefly.checkpoint);
    const Dataset fresh = load_graph(bare, edges, saved.preprocessing);
    EXPECT_EQ(predictions(fresh, predict(*saved.model(), fresh)),
              predictions(data, predict(model, data)));
  }
}

TEST_F(OwnPrograms, GetAnErrorForOutputsThatAreNaN) {
  EXPECT_TRUE(fails_with([&] { predictions(load_graph({}, edges), full({5, 2}, NAN)); },
                         {"nan", "node 'a'"}));
}

TEST_F(OwnPrograms, HaveDegreesThatFollowTheGraphButKeepFeaturesOfTheirOwn) {
  Dataset data = load_graph({}, edges);
  const Dataset undirected = to_undirected(data);
  EXPECT_FLOAT_EQ(undirected.x.to_vector<float>().front(), std::log(3.0F));
  EXPECT_TRUE(identical(load_graph({}, edges, undirected.preprocessing).x, undirected.x));
  EXPECT_FALSE(identical(link_task(data, {0.6, 0.2, 0.2}).x, data.x));

  for (const int64_t width : {2, 7}) {
    data.x = rand({5, width});
    EXPECT_TRUE(identical(to_undirected(data).x, data.x));
    EXPECT_TRUE(identical(link_task(data, {0.6, 0.2, 0.2}).x, data.x));
  }
}

TEST_F(OwnPrograms, ResumeOnlyWithTheSameParametersInTheSameOrder) {
  GCN model(3, 3, {.hidden = 3});
  const std::vector<Tensor> all = model.parameters();
  const auto train = [&](const std::vector<Tensor>& parameters) {
    Adam adam(parameters);
    return fit(model, adam, labelled, briefly).last.epoch;
  };
  train({all[0], all[2]});
  briefly.resume = briefly.checkpoint;
  briefly.max_epochs = 3;
  EXPECT_TRUE(
      fails_with([&] { train({all[2], all[0]}); }, {"optimizer_parameters '2,0'", "'0,2'"}));
  EXPECT_EQ(train({all[0], all[2]}), 3);
  EXPECT_TRUE(fails_with([&] { train({all[0], all[1], all[0]}); }, {"0 and 2 are the same"}));
}

TEST_F(OwnPrograms, HearOfNotesThatCannotBeKept) {
  GCN model(3, 3);
  Adam adam(model.parameters());
  briefly.notes = {{"model", "my run"}};
  ::testing::internal::CaptureStderr();
  fit(model, adam, labelled, briefly);
  EXPECT_TRUE(contains(::testing::internal::GetCapturedStderr(), "the note 'model' is not kept"));
  briefly.notes = {{"", "my run"}};
  EXPECT_TRUE(fails_with([&] { fit(model, adam, labelled, briefly); }, {"note needs a name"}));
}

TEST_F(OwnPrograms, CannotChangeTheWeightsThatAGraphKeeps) {
  const Tensor weights = gcn_norm({labelled.graph, {}}).values;
  EXPECT_TRUE(fails_with([&] { weights.assign(weights * 2); }, {"read-only"}));

  const Tensor own = ones({labelled.graph.num_edges()});
  const auto as_given = [](const Graph& graph, const Tensor* values) {
    return Edges{graph, *values};
  };
  labelled.graph.derive("own", as_given, &own);
  own.assign(own * 2);
  EXPECT_EQ(own.to_vector<float>().front(), 2);
}

TEST_F(OwnPrograms, GetNoScoreForOneLogitAndTwoClasses) {
  const Tensor logits = tensor<float>({1, -1}, {2, 1}), labels = tensor<int64_t>({1, 0});
  EXPECT_TRUE(fails_with([&] { accuracy(logits, labels); }, {"accuracy", "one logit"}));
  EXPECT_TRUE(fails_with([&] { roc_auc(logits, labels); }, {"roc_auc", "one logit"}));
  EXPECT_EQ(accuracy(logits, labels * 0).item(), 1);
  EXPECT_EQ(roc_auc(logits, labels.to(DType::Float32).unsqueeze(1)), 1);
}

TEST_F(OwnPrograms, AreToldWhyASampleDoesNotFitATableOfAllNodes) {
  struct Embedded : Module {
    Tensor table = parameter("table", zeros({50, 3}));
    Tensor forward(const Tensor& /*x*/, const Graph& graph) override {
      return graph.aggregate(table);
    }
  } model;
  Adam adam(model.parameters());
  EXPECT_TRUE(fails_with([&] { fit(model, adam, labelled, {.max_epochs = 1, .fanout = {2}}); },
                         {"[50, 3]", "stands for a count that varies"}));
}

}  // namespace
}  // namespace edgefuse::testing
