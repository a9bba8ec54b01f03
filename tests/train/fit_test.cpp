#include <cmath>

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>
#include <edgefuse/train/repeated_fit.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

Dataset small_citation_graph() {
  return citation_graph({.nodes = 300,
                         .edges = 1500,
                         .features = 60,
                         .nonzeros_per_row = 8,
                         .classes = 3,
                         .train = 30,
                         .val = 100,
                         .test = 100});
}

/// A GCN on some data, ready to train.
struct Learner {
  explicit Learner(Dataset dataset)
      : data(std::move(dataset)),
        model(data.num_features(), 3),
        adam(placed_parameters(), {0.05}) {}

  std::vector<Tensor> placed_parameters() {
    model.to(data.device());
    return model.parameters();
  }

  double accuracy_on(const Tensor& nodes) {
    return accuracy(predict(model, data).rows(nodes), data.y.rows(nodes)).item();
  }

  Dataset data;
  GCN model;
  Adam adam;
};

TEST(EarlyStopping, KeepsWhenBothAreBestAndStopsWhenNeitherIs) {
  EarlyStopping stopping(2);
  EXPECT_TRUE(stopping.record(1.0, 0.5));
  EXPECT_FALSE(stopping.record(1.1, 0.4));
  EXPECT_FALSE(stopping.record(0.9, 0.4)) << "a better loss alone restarts the count";
  EXPECT_FALSE(stopping.record(1.0, 0.4));
  EXPECT_FALSE(stopping.record(1.0, 0.5)) << "so does an accuracy that only matches";
  EXPECT_FALSE(stopping.should_stop());
  EXPECT_TRUE(stopping.record(0.9, 0.5));
  stopping.record(1.0, 0.4);
  EXPECT_FALSE(stopping.should_stop());
  stopping.record(1.0, 0.4);
  EXPECT_TRUE(stopping.should_stop());
}

EDGEFUSE_DEVICE_SUITE(QueuedEpochs);

TEST_P(QueuedEpochs, EndWhereWatchedOnesDoWithTheSameWeights) {
  for (const Select select : {Select::Loss, Select::Accuracy, Select::LossAndAccuracy}) {
    const FitOptions options{.max_epochs = 400, .patience = 40, .select = select};
    const auto outcome = [&](bool queued) {
      manual_seed(1);
      Learner learner(small_citation_graph().to(device()));
      detail::RepeatedFit fit(learner.model, learner.adam, learner.data, options);
      fit.queues_epochs = queued;
      const FitResult result = fit.run();
      EXPECT_LT(result.best.epoch + 30, result.last.epoch);
      EXPECT_EQ(result.history[1].milliseconds == result.history[2].milliseconds, queued);
      std::vector<Tensor> all = learner.model.parameters();
      for (const NamedTensor& state : learner.adam.state()) all.push_back(state.tensor);
      for (const EpochStats& stats : result.history)
        all.push_back(tensor(std::vector{stats.train_loss, stats.val.value().loss}));
      return all;
    };
    const std::vector<Tensor> queued = outcome(true), watched = outcome(false);
    ASSERT_EQ(queued.size(), watched.size()) << to_string(select);
    for (size_t i = 0; i < queued.size(); ++i) EXPECT_TRUE(identical(queued[i], watched[i])) << i;
  }
}

TEST(Median, IsTheMiddleValueOrTheMeanOfTwo) {
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 1, 2, 4}), 3);
}

EDGEFUSE_DEVICE_SUITE(Fit);

TEST_P(Fit, AccuracyCountsTheRowsWhoseLargestLogitIsTheLabel) {
  const Tensor logits = tensor<float>({1, 2, 3, 0, 5, 5, 0, 1}, {4, 2}).to(device());
  EXPECT_EQ(accuracy(logits, tensor<int64_t>({1, 0, 0, 0}).to(device())).item(), 0.75);
}

TEST_P(Fit, StopsEarlyAndLeavesTheBestWeights) {
  Learner learner(small_citation_graph().to(device()));
  const Dataset& data = learner.data;
  std::vector<EpochStats> history;
  const FitResult result =
      fit(learner.model, learner.adam, data,
          {.patience = 10, .on_epoch = [&](const EpochStats& stats) { history.push_back(stats); }});

  ASSERT_EQ(std::ssize(history), result.last.epoch);
  EXPECT_LT(result.last.epoch, 1000);
  EXPECT_GE(result.last.epoch, result.best.epoch + 10);
  EXPECT_FALSE(learner.model.training());
  const Tensor logits = predict(learner.model, data).rows(data.val);
  EXPECT_NEAR(cross_entropy(logits, data.y.rows(data.val)).item(), result.best.val->loss, 1e-5);
  EXPECT_NEAR(learner.accuracy_on(data.test), result.test->accuracy, 1e-6);
  EXPECT_GT(result.test->accuracy, 0.6);
}

TEST_P(Fit, RunsAllEpochsWithoutValidationNodes) {
  Dataset data = small_citation_graph();
  data.val = data.test = arange(0);
  Learner learner(data.to(device()));
  const FitResult result = fit(learner.model, learner.adam, learner.data,
                               {.max_epochs = 7, .patience = 1, .compile = {.mode = Mode::Eager}});
  EXPECT_EQ(result.last.epoch, 7);
  EXPECT_EQ(result.best.epoch, 7);
  EXPECT_FALSE(result.best.val || result.test);
}

TEST_P(Fit, RefusesAnotherModelsOptimiser) {
  Learner one(small_citation_graph().to(device())), other(one.data);
  EXPECT_TRUE(
      fails_with([&] { fit(one.model, other.adam, one.data); }, {"not one of this model's"}));
}

TEST_P(Fit, ClipsOnlyWhatTheOptimiserHas) {
  const auto final_loss = [](bool freezes) {
    manual_seed(0);
    Learner learner(small_citation_graph().to(device()));
    const std::vector<Tensor> all = learner.model.parameters();
    for (const Tensor& parameter : {all[0], all[1]}) parameter.set_requires_grad(!freezes);
    SGD of_the_last_layer({all[2], all[3]}, {.lr = 20});
    return fit(learner.model, of_the_last_layer, learner.data,
               {.max_epochs = 5, .clip_norm = 1e-3, .compile = {.mode = Mode::Eager}})
        .last.train_loss;
  };
  EXPECT_EQ(final_loss(false), final_loss(true));
}

TEST_P(Fit, GivesBackTheRateThatItsScheduleStartedFrom) {
  const detail::TemporaryFolder folder;
  Learner learner(small_citation_graph().to(device()));
  FitOptions options{.max_epochs = 2,
                     .schedule = {.decay = Decay::Step, .every = 1},
                     .compile = {.mode = Mode::Eager},
                     .checkpoint = folder.path() / "model.h5"};
  const auto last_rate = [&](Learner& of) {
    return fit(of.model, of.adam, of.data, options).last.lr;
  };
  learner.adam.set_learning_rate(0.008);
  EXPECT_EQ(last_rate(learner), 0.004);
  EXPECT_EQ(learner.adam.learning_rate(), 0.008);
  options.resume = options.checkpoint;
  options.max_epochs = 3;
  Learner fresh(learner.data);
  EXPECT_TRUE(fails_with([&] { last_rate(fresh); }, {"lr '0.05'", "'0.008'"}));
  EXPECT_EQ(last_rate(learner), 0.002);
  options.max_epochs = 4;
  options.on_epoch = [](const EpochStats&) { throw std::logic_error("the user's own"); };
  EXPECT_THROW(last_rate(learner), std::logic_error);
  EXPECT_EQ(learner.adam.learning_rate(), 0.008);
}

TEST_P(Fit, PredictLeavesEachModuleInItsMode) {
  const Dataset data = small_citation_graph().to(device());
  Sequential model;
  const Module& dropping = model.add<Dropout>(0.5);
  Module& resting = model.add<Dropout>(0.5);
  resting.eval();
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    auto outputs = compile([&] { return predict(model, data) * 2; }, {.mode = mode});
    for (int call = 0; call < 2; ++call) {
      EXPECT_TRUE(identical(outputs(), data.x * 2));
      EXPECT_TRUE(model.training() && dropping.training() && !resting.training());
    }
  }
}

TEST_P(Fit, KeepsThatTheModelNeedsItsEdgeValues) {
  Dataset data = small_citation_graph();
  data.edge_weight = rand({data.graph.num_edges()});
  const detail::TemporaryFolder folder;
  const auto checkpoint = folder.path() / "model.h5", weights = folder.path() / "w.safetensors";
  Learner learner(data.to(device()));
  fit(learner.model, learner.adam, learner.data,
      {.max_epochs = 1, .compile = {.mode = Mode::Eager}, .checkpoint = checkpoint});
  save_weights(*load_checkpoint(checkpoint).model(), weights);
  EXPECT_TRUE(fails_with([&] { Predictor(*load_model(weights), data.num_features()); },
                         {".edge_weights = true"}));
  EXPECT_TRUE(fails_with([&] { Predictor(*Recipe().build(data), data.num_features()); },
                         {".edge_features = 1"}));
}

TEST_P(Fit, SaysWhyDataCannotBeTrainedOn) {
  const auto train_after = [](const std::function<void(Dataset&)>& damage) {
    return [damage] {
      Dataset data = small_citation_graph();
      damage(data);
      Learner learner(data.to(device()));
      fit(learner.model, learner.adam, learner.data, {.compile = {.mode = Mode::Eager}});
    };
  };
  EXPECT_TRUE(fails_with(train_after([](Dataset& data) { data.y = {}; }), {"no labels"}));
  EXPECT_TRUE(
      fails_with(train_after([](Dataset& data) { data.train = arange(0); }), {"no training"}));
  EXPECT_TRUE(fails_with(train_after([](Dataset& data) { data.y = data.y - 1; }),
                         {"training node", "has no label"}));
  EXPECT_TRUE(fails_with(train_after([](Dataset& data) { data.x = data.x * NAN; }),
                         {"not finite", "epoch 1"}));
}

}  // namespace
}  // namespace edgefuse::testing
