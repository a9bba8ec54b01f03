#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

/// The features are all but orthogonal, so a pair's score rises with `gain` only if an edge between
/// them carries messages.
struct Peeks : Module {
  Tensor forward(const Tensor& x, const Graph& graph) override {
    return x + gain * graph.aggregate(x);
  }
  Tensor gain = parameter("gain", zeros({}));
};

EDGEFUSE_DEVICE_SUITE(SampledLinks);

TEST_P(SampledLinks, LearnNothingFromThePairsOwnEdges) {
  const Dataset random{.name = "random",
                       .x = randn({600, 512}) / std::sqrt(512),
                       .graph = to_undirected(Graph(randint(0, 600, {2, 600}), 600))};
  const Dataset task = link_task(random).to(device());
  const auto loss_after = [&](const std::vector<int64_t>& fanout, int64_t epochs) {
    Peeks model;
    model.to(device());
    Adam adam(model.parameters(), {.lr = 0.1});
    return fit(model, adam, task,
               {.max_epochs = epochs,
                .patience = 0,
                .compile = {.mode = Mode::Eager},
                .fanout = fanout,
                .batch_size = 256})
        .last.train_loss;
  };
  EXPECT_LT(loss_after({}, 20), 0.5);
  EXPECT_NEAR(loss_after({-1}, 5), std::log(2), 0.02);
}

// Two groups of 40 users each buy among their own 20 items.
TEST_P(SampledLinks, TrainARecommenderAsEagerModeDoes) {
  const Tensor users = randint(0, 80, {700});
  const Tensor items = 80 + randint(0, 20, {700}) + 20 * (users >= 40).to(DType::Int64);
  const Dataset task =
      link_task(with_id_features({.name = "shop", .graph = Graph(stack({users, items}), 120)}))
          .to(device());
  const auto train = [&](Mode mode) {
    manual_seed(1);
    LightGCN model(120, 8, 2);
    model.to(device());
    Adam adam(model.parameters(), {.lr = 0.02});
    return fit(model, adam, task,
               {.max_epochs = 6,
                .compile = {.mode = mode, .fullgraph = true},
                .fanout = {5, 5},
                .batch_size = 200,
                .top_k = 10});
  };
  const FitResult compiled = train(CompileOptions().mode);
  EXPECT_NEAR(compiled.last.train_loss, train(Mode::Eager).last.train_loss, 1e-5);
  EXPECT_GT(compiled.test.value_or(Score()).recall,
            compiled.baseline.value_or(Score()).recall + 0.2);
}

}  // namespace
}  // namespace edgefuse::testing
