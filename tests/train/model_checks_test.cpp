// What training asks of a model: that it lists what it learns, and gets the data that it needs.

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "train/graph_sets.h"

namespace edgefuse::testing {
namespace {

Dataset tiny_citations() {
  return citation_graph({.nodes = 60,
                         .edges = 200,
                         .features = 8,
                         .nonzeros_per_row = 3,
                         .classes = 3,
                         .train = 12,
                         .val = 10,
                         .test = 10});
}

FitOptions one_eager_epoch(std::vector<int64_t> fanout = {}) {
  return {.max_epochs = 1, .compile = {.mode = Mode::Eager}, .fanout = std::move(fanout)};
}

struct WithAMember : Module {
  Tensor forward(const Tensor& x, const Graph& graph) override { return last(first(x, graph)); }

  GCNConv first{8, 4};
  Linear& last = child<Linear>("last", 4, 3);
};

struct WithAMemberDropout : Module {
  Tensor forward(const Tensor& x) override { return last(drop(x)); }

  Dropout drop{0.5};
  Linear& last = child<Linear>("last", 8, 3);
};

TEST(UnlistedModules, DoNotStayInTrainingModeUnnoticed) {
  const Dataset data = tiny_citations();
  WithAMemberDropout model;
  EXPECT_TRUE(fails_with([&] { predict(model, data); }, {"Dropout", "child()"}));
  model.drop.eval();
  EXPECT_TRUE(identical(predict(model, data), model.last(data.x)));
}

TEST(Checkpoints, AreNotReplacedByOtherOutputs) {
  const detail::TemporaryFolder folder;
  const Dataset data = tiny_citations();
  GCN model(8, 3);
  Adam adam(model.parameters());
  FitOptions options = one_eager_epoch();
  const auto path = options.checkpoint = folder.path() / "model.h5";
  fit(model, adam, data, options);
  EXPECT_TRUE(fails_with([&] { save_weights(model, path); }, {"model.h5", "HDF5"}));
  EXPECT_TRUE(fails_with([&] { save_predictions(data, predict(model, data), path); }, {"HDF5"}));
  EXPECT_TRUE(fails_with([&] { save_dataset(data, path); }, {"it is a checkpoint"}));
  EXPECT_NO_THROW(load_checkpoint(path));
}

TEST(UnlistedTensors, AreRefusedBeforeAnythingChanges) {
  const Dataset data = tiny_citations();
  WithAMember model;
  Adam adam(model.parameters());
  const Tensor before = model.last.weight().detach().clone();
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    auto step = compile([&] { return train_step(model, adam, data); }, {.mode = mode});
    EXPECT_TRUE(fails_with([&] { step(); }, {"child()", "parameter()"}));
    EXPECT_TRUE(
        fails_with([&] { fit(model, adam, data, {.compile = {.mode = mode}}); }, {"child()"}));
  }
  EXPECT_TRUE(fails_with([&] { fit(model, adam, data, one_eager_epoch({2})); }, {"child()"}));
  EXPECT_TRUE(identical(model.last.weight(), before));

  for (const Tensor& parameter : model.first.parameters()) parameter.set_requires_grad(false);
  train_step(model, adam, data);
  EXPECT_FALSE(identical(model.last.weight(), before));
}

TEST(UnlistedTensors, AreNeitherFrozenParametersNorPositions) {
  struct Forces : Module {
    Tensor forward(const Tensor& x) override {
      const Tensor positions = x.detach().set_requires_grad();
      return head(grad(tanh(energy(positions)).sum(), {positions}, {.create_graph = true})[0]);
    }
    Linear& energy = child<Linear>("energy", 8, 1);
    Linear& head = child<Linear>("head", 8, 3);
  } model;
  Adam adam(model.head.parameters());
  const Tensor before = model.head.weight().detach().clone();
  train_step(model, adam, tiny_citations());
  EXPECT_FALSE(identical(model.head.weight(), before));
}

TEST(WeightedData, TrainsAModelThatReadsNoWeights) {
  const Dataset plain = tiny_citations();
  Dataset weighted = plain;
  weighted.edge_weight = rand({plain.graph.num_edges()});
  for (const std::vector<int64_t>& fanout : {std::vector<int64_t>{}, {3, 3}}) {
    const auto outputs_after_training_on = [&](const Dataset& data) {
      manual_seed(0);
      GraphSAGE model(8, 3);
      Adam adam(model.parameters());
      fit(model, adam, data, one_eager_epoch(fanout));
      return predict(model, data);
    };
    EXPECT_TRUE(identical(outputs_after_training_on(weighted), outputs_after_training_on(plain)));
  }
}

TEST(WeightedData, IsNeededByAGcnThatWasTrainedOnIt) {
  const Dataset plain = tiny_citations();
  Dataset weighted = plain;
  weighted.edge_weight = rand({plain.graph.num_edges()});
  const detail::TemporaryFolder folder;
  const auto file = folder.path() / "weights.safetensors";
  for (const std::vector<int64_t>& fanout : {std::vector<int64_t>{}, {3, 3}}) {
    GCN model(8, 3);
    Adam adam(model.parameters());
    fit(model, adam, weighted, one_eager_epoch(fanout));
    EXPECT_TRUE(fails_with([&] { predict(model, plain); }, {"needs edge weights"}));
    EXPECT_TRUE(fails_with([&] { predict_by_layer(model, plain); }, {"needs edge weights"}));
    save_weights(model, file);
    EXPECT_TRUE(fails_with([&] { Predictor(*load_model(file), 8); }, {".edge_weights = true"}));
  }
}

TEST(AnExportedModel, IsNotRunLayerByLayer) {
  const Dataset data = tiny_citations();
  const detail::TemporaryFolder folder;
  const auto file = folder.path() / "model.safetensors";
  GCN model(8, 3);
  export_model(model, {data.x, data.graph}, file);
  EXPECT_TRUE(fails_with([&] { predict_by_layer(*load_model(file), data); },
                         {"an exported model cannot be taken apart"}));
}

TEST(ALastGraphThatWouldBeAlone, JoinsTheBatchBeforeIt) {
  struct NormAfterPooling : GraphModule {
    Tensor forward(const Tensor& x, const Graph& /*graph*/, const Tensor& /*edge_weight*/,
                   const Tensor& /*edge_attr*/, const Membership& batch) override {
      return head(global_add_pool(x, batch));
    }
    MLP& head = child<MLP>("head", std::vector<int64_t>{1, 4, 2});
  } model;
  Dataset data = rings_and_stars(9);
  data.train = arange(9);
  Adam adam(model.parameters());
  FitOptions options = one_eager_epoch();
  options.batch_size = 4;
  fit(model, adam, data, options);
  EXPECT_EQ(model.named_buffers().back().tensor.item(), 2) << "BatchNorm's count of batches";
}

}  // namespace
}  // namespace edgefuse::testing
