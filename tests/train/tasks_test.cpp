#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "fixtures/fixture.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

Dataset small_graph(Task task) {
  Dataset data = citation_graph({.nodes = 300,
                                 .edges = 1500,
                                 .features = 60,
                                 .nonzeros_per_row = 8,
                                 .classes = 3,
                                 .train = 90,
                                 .val = 100,
                                 .test = 100});
  data.task = task;
  const Tensor label = data.y.unsqueeze(1);
  if (task == Task::MultiLabel) data.y = cat({label > 0, label < 2}, 1).to(DType::Float32);
  if (task == Task::Regression)
    data.y = cat({5e5 + 1e5 * label, where(label < 2, label * 0.01, NAN)}, 1).to(DType::Float32);
  return data;
}

FitResult train(const Dataset& data, const FitOptions& options,
                const AdamOptions& adam = {.lr = 0.03}) {
  manual_seed(0);
  const std::unique_ptr<Module> model = Recipe{Architecture::GCN}.build(data);
  model->to(data.device());
  Adam optimizer(model->parameters(), adam);
  return fit(*model, optimizer, data, options);
}

EDGEFUSE_DEVICE_SUITE(Tasks);

TEST_P(Tasks, HavePyTorchsLossesAndScikitLearnsMetrics) {
  Fixture fixture = load_fixtures("objectives.json").at("objectives");
  for (auto& [name, values] : fixture) values = values.to(device());
  const Tensor &labels = fixture["labels"], &flags = fixture["flags"], &weight = fixture["weight"];
  const std::map<std::string, std::function<Tensor(const Tensor&)>> losses{
      {"weighted",
       [&](const Tensor& logits) { return weighted_cross_entropy(logits, labels, weight); }},
      {"binary",
       [&](const Tensor& logits) {
         return binary_cross_entropy_with_logits(logits, flags, weight);
       }},
      {"squared", [&](const Tensor& logits) { return mse_loss(logits, flags); }}};
  for (const auto& [name, loss_of] : losses) {
    for (const Mode mode : {Mode::Eager, Mode::Captured}) {
      const Tensor logits = fixture["logits"].clone().set_requires_grad();
      const Tensor loss = compile(loss_of, {.mode = mode})(logits);
      loss.backward();
      EXPECT_TRUE(agree(loss, fixture[name])) << name;
      EXPECT_TRUE(agree(logits.grad(), fixture[name + "_gradient"])) << name;
    }
  }
  const Tensor& logits = fixture["logits"];
  EXPECT_NEAR(macro_f1(logits, labels), fixture["f1"].item(), 1e-12);
  EXPECT_NEAR(roc_auc(logits, labels), fixture["auc"].item(), 1e-12);
  EXPECT_NEAR(macro_f1(logits, flags), fixture["binary_f1"].item(), 1e-12);
  EXPECT_NEAR(roc_auc(logits, flags), fixture["binary_auc"].item(), 1e-12);
  EXPECT_EQ(mean_absolute_error(tensor<float>({1, 2, 3}), tensor<float>({2, NAN, 0})).item(), 2);
  EXPECT_TRUE(fails_with([] { mse_loss(ones({3, 1}), ones({3})); }, {"[3, 1]", "[3]"}));
}

TEST_P(Tasks, AreLearned) {
  const Dataset flags = small_graph(Task::MultiLabel).to(device());
  const Score multi =
      *train(flags, {.max_epochs = 100, .class_weights = balanced_class_weights(flags)}).test;
  EXPECT_GT(multi.roc_auc, 0.9);
  EXPECT_GT(multi.accuracy, 0.8);
  // Guessing the mean would be off by 4e4 over both columns, and have a loss of 1.
  const Score regression =
      *train(small_graph(Task::Regression).to(device()), {.max_epochs = 100}).test;
  EXPECT_LT(regression.mae, 2.5e4);
  EXPECT_LT(regression.loss, 0.6);
  EXPECT_TRUE(std::isnan(regression.accuracy));
}

TEST_P(Tasks, ResumeBitForBit) {
  const detail::TemporaryFolder folder;
  const Dataset data = small_graph(Task::Classification).to(device());
  const AdamOptions adam{.lr = 0.3, .weight_decay = 0.01, .decoupled_weight_decay = true};
  FitOptions options{.max_epochs = 60,
                     .patience = 25,
                     .schedule = {Decay::Plateau, 3, 4},
                     .clip_norm = 0.1,
                     .class_weights = {1, 2, 3},
                     .checkpoint = folder.path() / "whole.h5"};
  const FitResult whole = train(data, options, adam);
  ASSERT_LT(whole.last.lr, 0.1);

  options.checkpoint = folder.path() / "parts.h5";
  int64_t epoch = 0;
  options.on_epoch = [&](const EpochStats& stats) { epoch = stats.epoch; };
  options.interrupted = [&] { return epoch % 11 == 0 && epoch < whole.last.epoch; };
  FitResult part = train(data, options, adam);
  EXPECT_EQ(part.last.epoch, 11);
  options.resume = options.checkpoint;
  while (part.interrupted) part = train(data, options, adam);
  EXPECT_EQ(part.last.train_loss, whole.last.train_loss);
  EXPECT_EQ(part.best.epoch, whole.best.epoch);
  EXPECT_EQ(part.test->loss, whole.test->loss);
  const Checkpoint resumed = load_checkpoint(options.checkpoint);
  for (const auto& [name, values] :
       load_checkpoint(folder.path() / "whole.h5").progress.optimizer) {
    EXPECT_TRUE(identical(resumed.progress.optimizer.at(name), values)) << name;
  }

  EXPECT_TRUE(fails_with([&] { train(data, options); }, {"cannot resume with lr '0.03'", "'0.3'"}));
  Dataset other = data;
  other.x = data.x * 2;
  EXPECT_TRUE(fails_with([&] { train(other, options, adam); }, {"cannot resume", "differ"}));
}

TEST_P(Tasks, KeepTheLastGoodEpochWhenTheLossTurnsNaN) {
  const detail::TemporaryFolder folder;
  const Dataset data = small_graph(Task::Classification).to(device());
  const Tensor features = data.x.clone();
  const FitOptions plain{.max_epochs = 8, .compile = {.mode = Mode::Eager}};
  FitOptions options = plain;
  options.checkpoint = folder.path() / "model.h5";
  const auto fails_after = [&](int64_t epoch, const std::string& outcome) {
    FitOptions spoiled = options;
    spoiled.on_epoch = [&](const EpochStats& stats) {
      if (stats.epoch == epoch) data.x.assign(features * NAN);
    };
    const auto result = fails_with([&] { train(data, spoiled); }, {"not finite", outcome});
    data.x.assign(features);
    return result;
  };
  EXPECT_TRUE(fails_after(4, "Epoch 4 is saved"));
  EXPECT_TRUE(fails_after(2, "is unchanged"));
  EXPECT_EQ(load_checkpoint(options.checkpoint).history.size(), 4);
  options.resume = options.checkpoint;
  EXPECT_EQ(train(data, options).last.train_loss, train(data, plain).last.train_loss);

  // With no validation, the epoch that spoils the weights still has a finite loss.
  Dataset unvalidated = data;
  unvalidated.val = {};
  GCN model(data.num_features(), 3);
  model.to(device());
  Adam adam(model.parameters());
  options = plain;
  options.checkpoint = folder.path() / "other.h5";
  options.on_epoch = [&](const EpochStats& stats) {
    if (stats.epoch == 3) adam.set_learning_rate(1e30);
  };
  EXPECT_TRUE(fails_with([&] { fit(model, adam, unvalidated, options); },
                         {"at epoch 5", "Epoch 3 is saved"}));
  EXPECT_LT(abs(predict(*load_checkpoint(options.checkpoint).model(), data.to(Device::cpu())))
                .sum()
                .item(),
            1e6);
}

TEST(Schedules, GiveTheirRates) {
  const auto rates = [](const Schedule& schedule) {
    std::vector<double> all;
    const FitOptions options{
        .max_epochs = 6, .schedule = schedule, .compile = {.mode = Mode::Eager}};
    for (const EpochStats& stats :
         train(small_graph(Task::Classification), options, {.lr = 1}).history)
      all.push_back(std::round(1e3 * stats.lr));
    return all;
  };
  EXPECT_EQ(rates({Decay::Step, 0, 2, 0.1}), (std::vector<double>{1000, 1000, 100, 100, 10, 10}));
  EXPECT_EQ(rates({Decay::Cosine, 2}), (std::vector<double>{500, 1000, 1000, 854, 500, 146}));
}

TEST(ClassWeights, BalanceTheTrainingNodes) {
  const Dataset data{.x = zeros({5, 1}), .y = tensor<int64_t>({0, 0, 0, 1, 2}), .train = arange(4)};
  EXPECT_EQ(balanced_class_weights(data), (std::vector{4.0 / 6, 2.0, 1.0}));
}

}  // namespace
}  // namespace edgefuse::testing
