// What fit() keeps and reports when it is told nothing.

#include <cmath>

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"
#include "train/graph_sets.h"

namespace edgefuse::testing {
namespace {

CompileOptions eagerly() { return {.mode = Mode::Eager}; }

Dataset lone_nodes(const Tensor& x, const Tensor& y) {
  return random_split({.x = x,
                       .graph = {edge_index_of({0, 1}, {1, 0}), x.size(0)},
                       .y = y.to(DType::Int64).flatten()});
}

// The higher the one feature, the likelier the rare class, but it is never the likelier one.
Dataset with_a_rare_class() {
  manual_seed(0);
  const Tensor risk = rand({1000, 1});
  return lone_nodes(risk, rand({1000, 1}) < 0.25 * risk * risk);
}

FitResult fit_recipe(const Recipe& recipe, const Dataset& data, const FitOptions& options) {
  manual_seed(0);
  const std::unique_ptr<Module> model = recipe.build(data);
  model->to(data.device());
  Adam adam(model->parameters(), recipe.adam);
  return fit(*model, adam, data, options);
}

void expect_best_of_history(const FitResult& run, double Score::* figure, double sign) {
  const auto merit = [&](const EpochStats& stats) {
    return sign * stats.val.value_or(Score()).*figure;
  };
  for (const EpochStats& stats : run.history) EXPECT_LE(merit(stats), merit(run.best));
  EXPECT_NEAR(sign * run.val.value_or(Score()).*figure, merit(run.best), 1e-5);
}

TEST(Defaults, KeepTheEpochOfTheLowestLossWhenAClassIsRare) {
  const Dataset data = with_a_rare_class();
  const FitResult run = fit_recipe(
      {Architecture::MLP, {.dropout = 0}, {.lr = 0.01}}, data,
      {.max_epochs = 100, .class_weights = balanced_class_weights(data), .compile = eagerly()});
  expect_best_of_history(run, &Score::loss, -1);
  EXPECT_GT(run.test.value_or(Score()).roc_auc, 0.7);
  const Score baseline = run.baseline.value_or(Score());
  EXPECT_DOUBLE_EQ(baseline.accuracy, 1 - data.y.rows(data.test).to(DType::Float64).mean().item());
  EXPECT_EQ(baseline.roc_auc, 0.5);
}

TEST(Defaults, KeepTheGatPapersRuleOnPlanetoidAlone) {
  const detail::TemporaryFolder folder;
  Dataset data = with_a_rare_class();
  for (const auto& [name, rule] : {std::pair{"cora", "loss-and-accuracy"}, {"nodes", "loss"}}) {
    data.name = name;
    const auto file = folder.path() / name;
    fit_recipe({Architecture::MLP}, data,
               {.max_epochs = 1, .compile = eagerly(), .checkpoint = file});
    EXPECT_EQ(load_checkpoint(file).settings.at("select"), rule);
  }
}

TEST(Defaults, DropNoneOfAFewFeatures) {
  const Tensor age = random_integers({200, 1}, 4);
  const Dataset data = lone_nodes(age.to(DType::Float32) - 1.5, age);
  for (const Architecture architecture : {Architecture::GAT, Architecture::SAGE}) {
    const FitResult run = fit_recipe(usual_recipe(architecture, data), data,
                                     {.max_epochs = 300, .compile = eagerly()});
    EXPECT_EQ(run.test.value_or(Score()).accuracy, 1) << to_string(architecture);
  }
  const auto input_dropout = [](const Dataset& of) {
    const auto model = usual_recipe(Architecture::GCN, of).build(of);
    return dynamic_cast<ConvStack&>(*model).options().input_dropout;
  };
  const Tensor one_hot = eq(arange(200).unsqueeze(1), arange(200)).to(DType::Float32);
  EXPECT_EQ(input_dropout(lone_nodes(one_hot, age)), 0);
  EXPECT_EQ(input_dropout(citation_graph()), 0.5);
}

TEST(Defaults, RefuseOneClass) {
  const Dataset data = lone_nodes(randn({20, 1}), ones({20}));
  EXPECT_TRUE(fails_with([&] { fit_recipe({}, data, {}); }, {"only one class", "'1'"}));
}

TEST(Defaults, KeepAnotherRunsCheckpoint) {
  const detail::TemporaryFolder folder;
  const Dataset data = with_a_rare_class();
  FitOptions options{.max_epochs = 1, .compile = eagerly(), .checkpoint = folder.path() / "m.h5"};
  fit_recipe({}, data, options);
  options.max_epochs = 2;
  fit_recipe({}, data, options);
  EXPECT_EQ(load_checkpoint(folder.path() / "m.1.h5").history.size(), 1);
  options.checkpoint = folder.path() / "graph.h5";
  save_dataset(data, options.checkpoint);
  EXPECT_TRUE(fails_with([&] { fit_recipe({}, data, options); }, {"not a checkpoint"}));
}

TEST(Defaults, KeepPreprocessingWithAModelThatWasJustTrained) {
  const detail::TemporaryFolder folder;
  const Dataset data = load_dataset("generated", {.undirected = true});
  ConvStack model(Architecture::MLP, data.num_features(), data.num_classes());
  Adam adam(model.parameters());
  fit(model, adam, data, {.max_epochs = 1, .compile = eagerly()});
  save_weights(model, folder.path() / "w.safetensors");
  const auto kept = preprocessing_of(*load_model(folder.path() / "w.safetensors"));
  EXPECT_TRUE(kept && kept->undirected && kept->normalize_features == true);
}

EDGEFUSE_DEVICE_SUITE(Selection);

TEST_P(Selection, FollowsTheChosenFigureInEachKindOfEpoch) {
  const Dataset nodes = with_a_rare_class().to(device());
  const Recipe sage{Architecture::SAGE, {.layers = 1}, {.lr = 0.1}};
  expect_best_of_history(fit_recipe(sage, nodes, {.max_epochs = 8, .select = Select::RocAuc}),
                         &Score::roc_auc, 1);
  FitOptions options{
      .max_epochs = 4, .select = Select::MacroF1, .compile = eagerly(), .batch_size = 70};
  const Dataset graphs = random_split(rings_and_stars(40)).to(device());
  expect_best_of_history(fit_recipe(usual_recipe(Architecture::GCN, graphs), graphs, options),
                         &Score::macro_f1, 1);
  options.fanout = {-1};
  expect_best_of_history(fit_recipe(sage, nodes, options), &Score::macro_f1, 1);
  options.select = Select::Mae;
  EXPECT_TRUE(fails_with([&] { fit_recipe(sage, nodes, options); }, {"mae", "macro-f1"}));
}

TEST(Metrics, LeaveOutRowsWithNoLabel) {
  const Tensor logits = tensor<float>({2, 1, 0, 1, 0, 9, 9, 0}, {4, 2});
  const Tensor labels = tensor<int64_t>({0, 1, -1, -1});
  EXPECT_EQ(accuracy(logits, labels).item(), 1);
  EXPECT_EQ(macro_f1(logits, labels), 1);
  EXPECT_EQ(roc_auc(logits, labels), 1);
}

TEST(Metrics, RankEachPositiveAmongItsOwnNegatives) {
  const Tensor positives = tensor({0.9, 0.5}), negatives = tensor<double>({0.8, 0.4}, {2, 1});
  EXPECT_EQ(mean_reciprocal_rank(positives, negatives), 1);
  EXPECT_EQ(mean_reciprocal_rank(positives.unsqueeze(1), negatives), 0.75) << "as from link_scores";
  EXPECT_TRUE(std::isnan(hits_at(50, positives, rand({20}))));
}

}  // namespace
}  // namespace edgefuse::testing
