// Training in batches, and prediction layer by layer.

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>
#include <edgefuse/layers/models/model_traits.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

/// It has loops, hubs and nodes with no edges.
Dataset small_graph(bool weighted = false) {
  Dataset data = power_law_graph({.nodes = 200, .pairs = 400, .features = 6, .classes = 3});
  if (weighted) data.edge_weight = rand({data.graph.num_edges()}) + 0.5;
  return data;
}

std::unique_ptr<ConvStack> model_for(const Dataset& data, Architecture architecture,
                                     double dropout = 0) {
  const bool reads_edges = detail::has_attention(architecture) && data.edge_weight.defined();
  manual_seed(1);
  auto model = std::make_unique<ConvStack>(
      architecture, 6, 3,
      ModelOptions{.hidden = 8, .dropout = dropout, .edge_dim = reads_edges ? 1 : 0});
  model->to(data.device());
  return model;
}

/// The scores, and then how far each parameter has moved.
std::vector<Tensor> outcome(const Dataset& data, Module& model, const FitOptions& options) {
  std::vector<Tensor> results;
  for (const Tensor& parameter : model.parameters()) results.push_back(parameter.detach().clone());
  SGD optimizer(model.parameters(), {.lr = 1});
  const FitResult run = fit(model, optimizer, data, options);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = model.parameters()[i].detach() - results[i];
  const Score val = run.last.val.value_or(Score()), test = run.test.value_or(Score());
  results.insert(results.begin(), tensor<double>({run.last.train_loss, val.loss, val.accuracy,
                                                  test.loss, test.accuracy})
                                      .to(DType::Float32));
  return results;
}

EDGEFUSE_DEVICE_SUITE(SampledFit);

TEST_P(SampledFit, OneBatchWithFullFanoutIsAStepOnTheWholeGraph) {
  using enum Architecture;
  for (const auto& [architecture, weighted] :
       {std::pair{SAGE, false}, {GAT, true}, {GCN, false}, {GCN, true}}) {
    const Dataset data = small_graph(weighted).to(device());
    FitOptions options{
        .max_epochs = 1, .class_weights = {1, 0, 2}, .compile = {.mode = Mode::Eager}};
    const auto expected = outcome(data, *model_for(data, architecture), options);
    options.fanout = {-1, -1};
    options.compile = {.fullgraph = true};
    EXPECT_TRUE(agree_in_output_and_gradients(
        outcome(data, *model_for(data, architecture), options), expected))
        << to_string(architecture);
  }
}

TEST_P(SampledFit, IsTheSameInEagerModeAndWhereverFeaturesLie) {
  using enum Architecture;
  const detail::TemporaryFolder folder;
  save_dataset(small_graph(), folder.path() / "graph.h5");
  const Dataset mapped = load_dataset(folder.path() / "graph.h5", {.map_features = true});
  const auto trained = [&](Mode mode, FeatureStore store) {
    const Dataset data = mapped.to(device(), store);
    return outcome(data, *model_for(data, SAGE, 0.25),
                   {.max_epochs = 1,
                    .compile = {.mode = mode, .fullgraph = true},
                    .fanout = {3, 2},
                    .batch_size = 25});
  };
  const auto expected = trained(Mode::Eager, FeatureStore::Device);
  for (const FeatureStore store : {FeatureStore::Device, FeatureStore::Pinned, FeatureStore::Host})
    EXPECT_TRUE(agree_in_output_and_gradients(trained(Mode::Captured, store), expected));
  EXPECT_TRUE(fails_with([&] { mapped.x.assign(zeros({})); }, {"read-only"}));
}

TEST_P(SampledFit, TakesOneGraphLaunchABatch) {
  if (!device().is_cuda()) GTEST_SKIP() << "only a GPU launches graphs";
  using enum Architecture;
  Dataset data = small_graph().to(device());
  data.val = data.test = {};
  const auto model = model_for(data, GAT);
  Adam adam(model->parameters());
  std::vector<int64_t> launches;
  fit(*model, adam, data,
      {.max_epochs = 2,
       .compile = {.fullgraph = true},
       .fanout = {3, 2},
       .batch_size = 25,
       .on_epoch = [&](const EpochStats&) {
         launches.push_back(device_stats(device()).graph_launches);
       }});
  ASSERT_EQ(data.train.numel(), 108);
  EXPECT_EQ(launches[1] - launches[0], 5);
}

TEST_P(SampledFit, ScoresAModelOfOnesOwn) {
  const Dataset data = small_graph().to(device());
  const auto trained = [&](const FitOptions& options) {
    manual_seed(0);
    SAGEConv model(6, 3);
    model.to(device());
    return outcome(data, model, options);
  };
  EXPECT_TRUE(
      agree_in_output_and_gradients(trained({.max_epochs = 1, .fanout = {-1}}),
                                    trained({.max_epochs = 1, .compile = {.mode = Mode::Eager}})));
}

TEST(SampledRun, ResumesBitForBit) {
  using enum Architecture;
  const detail::TemporaryFolder folder;
  const Dataset data = small_graph();
  const auto weights_after = [&](int64_t epochs, bool resumes, const std::vector<int64_t>& fanout) {
    const auto model = model_for(data, SAGE, 0.25);
    outcome(data, *model,
            {.max_epochs = epochs,
             .compile = {.mode = Mode::Eager},
             .fanout = fanout,
             .batch_size = 25,
             .checkpoint = folder.path() / "run.h5",
             .resume = resumes ? folder.path() / "run.h5" : ""});
    return load_checkpoint(folder.path() / "run.h5").progress.weights.at("convs.0.lin_l.weight");
  };
  const Tensor expected = weights_after(4, false, {3, 2});
  EXPECT_FALSE(identical(weights_after(2, false, {3, 2}), expected));
  EXPECT_TRUE(fails_with([&] { weights_after(4, true, {3, 3}); }, {"fanout", "3,2"}));
  EXPECT_TRUE(identical(weights_after(4, true, {3, 2}), expected));
  EXPECT_TRUE(fails_with([&] { weights_after(1, false, {3}); }, {"2 layers"}));
}

EDGEFUSE_DEVICE_SUITE(ByLayer);

TEST_P(ByLayer, GivesTheWholeGraphsOutputs) {
  using enum Architecture;
  const Dataset data = small_graph(true).to(device());
  for (const Architecture architecture : {GCN, GAT, GATv2, Transformer, SAGE, MLP}) {
    const auto model = model_for(data, architecture, 0.5);
    EXPECT_TRUE(
        agree(predict_by_layer(*model, data, 7, {.fullgraph = true}), predict(*model, data)))
        << to_string(architecture);
  }
}

TEST_P(ByLayer, TakesALayerOfOnesOwn) {
  Dataset data = small_graph().to(device());
  GCNConv usual(6, 3), as_given(6, 3, {.normalize = false});
  usual.to(device());
  as_given.to(device());
  for (size_t i = 0; i < 2; ++i) as_given.parameters()[i].assign(usual.parameters()[i]);
  const Tensor expected = predict(usual, data);
  const Edges normalized = gcn_norm({data.graph, {}});
  data.graph = normalized.graph;
  data.edge_weight = normalized.values;
  EXPECT_TRUE(agree(predict_one_layer(as_given, data, 16), expected));
}

}  // namespace
}  // namespace edgefuse::testing
