#include <set>

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"
#include "train/graph_sets.h"

namespace edgefuse::testing {
namespace {

using Integers = std::vector<int64_t>;

FitResult train(const Dataset& data, Architecture architecture, const FitOptions& options) {
  manual_seed(0);
  Recipe recipe = usual_recipe(architecture, data);
  recipe.model.layers = 2;
  recipe.model.dropout = 0;
  const std::unique_ptr<Module> model = recipe.build(data);
  model->to(data.device());
  Adam adam(model->parameters(), recipe.adam);
  return fit(*model, adam, data, options);
}

EDGEFUSE_DEVICE_SUITE(GraphsAndLinks);

TEST_P(GraphsAndLinks, ABatchGivesWhatItsGraphsDoAmongAll) {
  Dataset data = rings_and_stars(12);
  data.x = randn({data.num_nodes(), 3});
  data.edge_attr = randn({data.graph.num_edges(), 2});
  data = data.to(device());
  const std::unique_ptr<Module> model = usual_recipe(Architecture::GINE, data).build(data);
  model->to(device());
  const Tensor chosen = tensor({7, 0, 7, 11}).to(device());
  const Dataset batch = GraphBatcher(data).take(chosen);
  EXPECT_TRUE(agree(predict(*model, batch), predict(*model, data).rows(chosen)));
  EXPECT_EQ(batch.graph_y.to_vector<int64_t>(), (Integers{1, 0, 1, 1}));
  EXPECT_TRUE(fails_with([&] { GraphBatcher(data).take(tensor({12})); }, {"is 12", "[0, 12)"}));
}

TEST_P(GraphsAndLinks, GraphsAreClassified) {
  const Dataset data = random_split(rings_and_stars(120)).to(device());
  const FitResult run = train(data, Architecture::GIN,
                              {.max_epochs = 30, .compile = {.fullgraph = true}, .batch_size = 20});
  EXPECT_EQ(run.test.value_or(Score()).accuracy, 1);
}

TEST_P(GraphsAndLinks, TheSizesOfGraphsAreRegressedAsInEagerMode) {
  Dataset data = rings_and_stars(120);
  data.task = Task::Regression;
  data.graph_y = 100 * global_add_pool(data.x, data.batch);
  data = random_split(data).to(device());
  const FitResult run =
      train(data, Architecture::SAGE,
            {.max_epochs = 150, .compile = {.fullgraph = true}, .batch_size = 20});
  EXPECT_LT(run.test.value_or(Score()).mae, 15);  // Their mean would be 150 off.
  const FitResult eager =
      train(data, Architecture::SAGE,
            {.max_epochs = 1, .compile = {.mode = Mode::Eager}, .batch_size = 20});
  EXPECT_NEAR(run.history.front().train_loss / eager.last.train_loss, 1, 1e-4);
}

TEST_P(GraphsAndLinks, GraphsResumeBitForBitWhicheverBatchComesFirst) {
  const detail::TemporaryFolder folder;
  Dataset data = rings_and_stars(400);
  data.x = randn({data.num_nodes(), 3});
  data = random_split(data).to(device());
  // Batches of about 1,024 nodes, on either side of which sums are split differently.
  FitOptions options{.max_epochs = 8, .batch_size = 158};
  options.checkpoint = folder.path() / "model.h5";
  train(data, Architecture::GIN, options);
  const Checkpoint unbroken = load_checkpoint(options.checkpoint);
  int epochs_run = 0;
  options.on_epoch = [&](const EpochStats&) { ++epochs_run; };
  for (options.max_epochs = 1; options.max_epochs <= 8; ++options.max_epochs) {
    train(data, Architecture::GIN, options);
    options.resume = options.checkpoint;
  }
  EXPECT_EQ(epochs_run, 8) << "each run goes on from the last";
  const Checkpoint resumed = load_checkpoint(options.checkpoint);
  for (const auto& [name, values] : unbroken.progress.optimizer)
    EXPECT_TRUE(identical(resumed.progress.optimizer.at(name), values)) << name;
}

TEST_P(GraphsAndLinks, HeldOutLinksArePredicted) {
  const Dataset data = link_task(citation_graph({.nodes = 500,
                                                 .edges = 4000,
                                                 .features = 60,
                                                 .nonzeros_per_row = 8,
                                                 .val = 50,
                                                 .test = 50}))
                           .to(device());
  const FitResult run = train(data, Architecture::GCN,
                              {.max_epochs = 40, .hits_k = 20, .compile = {.fullgraph = true}});
  const Score test = run.test.value_or(Score());
  EXPECT_GT(test.roc_auc, 0.7);
  EXPECT_GT(test.hits, 0.25);  // By chance, 20 in 200.
  for (const EpochStats& stats : run.history)
    EXPECT_LE(stats.val.value_or(Score()).roc_auc, run.best.val.value_or(Score()).roc_auc);
}

TEST(LinkTask, GivesNoHeldOutPairAway) {
  const Dataset whole = citation_graph(
      {.nodes = 300, .edges = 2000, .features = 8, .nonzeros_per_row = 2, .val = 50, .test = 50});
  const Dataset data = link_task(whole, {0.7, 0.1, 0.2});
  const auto all = unordered_pairs(whole.graph.edge_index()),
             seen = unordered_pairs(data.graph.edge_index());
  EXPECT_EQ(seen.size(), 700);
  for (const auto& [rows, count] :
       {std::pair{data.train, 700}, {data.val, 100}, {data.test, 200}}) {
    ASSERT_EQ(rows.numel(), 2 * count);
    for (const int64_t row : rows.to_vector<int64_t>()) {
      const auto pair = *unordered_pairs(data.pairs.select(1, row)).begin();
      const bool is_linked = data.y.select(0, row).item() == 1;
      EXPECT_EQ(all.contains(pair), is_linked);
      EXPECT_EQ(seen.contains(pair), is_linked && count == 700);
    }
  }
}

TEST(LinkTask, CountsNoHeldOutEdgeInDegreeFeatures) {
  const detail::TemporaryFolder folder;
  std::string edges;
  for (int node = 0; node < 40; ++node)
    edges += std::to_string(node) + ',' + std::to_string((node + 1) % 40) + '\n';
  detail::write_file_atomically(folder.path() / "edges.csv", edges);
  save_dataset(load_dataset(folder.path() / "edges.csv"), folder.path() / "graph.h5");
  const Dataset data = link_task(load_dataset(folder.path() / "graph.h5", {.undirected = true}));
  EXPECT_TRUE(agree(data.x.select(1, 0), log1p(data.graph.sum(ones({data.graph.num_edges()})))));
}

TEST(LinkTask, LeavesPreprocessingThatLoadsTheGraphAgain) {
  const Dataset whole = load_dataset("generated", {.normalize_features = false});
  EXPECT_TRUE(identical(load_dataset("generated", link_task(whole).preprocessing).x, whole.x));
}

TEST(LinkTask, KeepsEachPairWithinOneGraph) {
  const Dataset data = link_task(rings_and_stars(20));
  const auto graphs_at = [&](int end) {
    return data.batch.index().rows(data.pairs.select(0, end));
  };
  EXPECT_TRUE(identical(graphs_at(0), graphs_at(1)));
}

TEST(LinkMetrics, CountTiesAsOgbDoes) {
  const Tensor positives = tensor({0.9, 0.5, 0.1}), negatives = tensor({0.7, 0.5, 0.3, 0.2});
  EXPECT_DOUBLE_EQ(hits_at(2, positives, negatives), 1.0 / 3);
  EXPECT_DOUBLE_EQ(hits_at(3, positives, negatives), 2.0 / 3);
  EXPECT_DOUBLE_EQ(hits_at(4, positives, negatives), 2.0 / 3);
  EXPECT_DOUBLE_EQ(mean_reciprocal_rank(positives, negatives), (1 + 1 / 2.5 + 1 / 5.0) / 3);
  EXPECT_DOUBLE_EQ(mean_reciprocal_rank(positives, tensor<double>({1, 1, 0, 0, 0.1, 0}, {3, 2})),
                   (1 / 3.0 + 1 + 1 / 1.5) / 3);
}

TEST(Folds, TestEachGraphOnceAndKeepTheClassesEven) {
  const Dataset data = rings_and_stars(40);
  std::multiset<int64_t> tested;
  for (int64_t fold = 0; fold < 5; ++fold) {
    const Dataset split = fold_split(data, 5, fold);
    EXPECT_EQ(data.graph_y.rows(split.test).sum().item(), 4);
    EXPECT_TRUE(identical(split.val, fold_split(data, 5, (fold + 1) % 5).test));
    EXPECT_EQ(split.train.numel(), 24);
    for (const int64_t graph : split.test.to_vector<int64_t>()) tested.insert(graph);
  }
  EXPECT_EQ(Integers(tested.begin(), tested.end()), arange(40).to_vector<int64_t>());
}

}  // namespace
}  // namespace edgefuse::testing
