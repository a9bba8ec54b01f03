// Whole training steps: compiled against eager, and what the compiled plan keeps in memory.

#include <edgefuse/bench/workloads.h>
#include <edgefuse/edgefuse.h>

#include "my_conv.h"
#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

/// Cora if it is on this machine, else a generated graph of its shape.
Dataset cora() { return load_workload_data(find_workload("cora-gat")); }

struct Trajectory {
  std::vector<Tensor> first_gradients;
  std::vector<double> losses;
  std::vector<Tensor> final_parameters;
};

/// Twenty steps of cora-gat, with dropout on.
Trajectory train_gat(const Dataset& data, Mode mode) {
  const Recipe& recipe = find_workload("cora-gat").recipe;
  manual_seed(1);
  GAT model(data.num_features(), data.num_classes(), recipe.model);
  model.to(data.device());
  Adam adam(model.parameters(), recipe.adam);
  auto step = compile(
      [&] {
        std::vector<Tensor> results{train_step(model, adam, data)};
        for (const Tensor& parameter : model.parameters()) results.push_back(parameter.grad());
        return results;
      },
      {.mode = mode});

  Trajectory trajectory;
  for (int i = 0; i < 20; ++i) {
    const std::vector<Tensor> results = step();
    trajectory.losses.push_back(results.front().item());
    if (i == 0) trajectory.first_gradients.assign(results.begin() + 1, results.end());
  }
  trajectory.final_parameters = model.parameters();
  EXPECT_LE(step.report().compilations, 1);
  return trajectory;
}

EDGEFUSE_DEVICE_SUITE(CompiledTraining);

TEST_P(CompiledTraining, FollowsEagerWithDropoutOn) {
  const Dataset data = cora().to(device());
  const Trajectory eager = train_gat(data, Mode::Eager);
  EXPECT_LT(eager.losses.back(), eager.losses.front());
  for (const Mode mode : {Mode::Fused, Mode::Captured}) {
    const Trajectory compiled = train_gat(data, mode);
    EXPECT_TRUE(agree(compiled.first_gradients, eager.first_gradients));
    for (size_t i = 0; i < eager.losses.size(); ++i) {
      EXPECT_NEAR(compiled.losses[i], eager.losses[i], 1e-5) << "step " << i;
    }
  }
}

TEST_P(CompiledTraining, GivesTheSameBitsOnOneThreadOrTwo) {
  const Dataset data = cora().to(device());
  const int threads = num_threads();
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    set_num_threads(1);
    const Trajectory one = train_gat(data, mode);
    set_num_threads(2);
    const Trajectory two = train_gat(data, mode);
    EXPECT_EQ(one.losses, two.losses);
    for (size_t i = 0; i < one.final_parameters.size(); ++i) {
      EXPECT_TRUE(identical(one.final_parameters[i], two.final_parameters[i]));
    }
  }
  set_num_threads(threads);
}

TEST_P(CompiledTraining, AModelAloneCompilesAndFollowsItsMode) {
  const Dataset data = cora().to(device());
  GAT model(data.num_features(), data.num_classes(), {.hidden = 8, .heads = 8, .dropout = 0.6});
  model.to(data.device());
  auto fast = compile(model);
  const Tensor with_dropout = fast(data.x, data.graph);
  model.eval();
  const Tensor logits = fast(data.x, data.graph);
  EXPECT_TRUE(agree(logits, model(data.x, data.graph)));
  EXPECT_FALSE(agree(logits, with_dropout));
}

constexpr int64_t kNodes = 50, kEdges = 3000, kHeads = 2, kChannels = 8;
constexpr int64_t kWidth = kHeads * kChannels;

/// Expects no buffer of a forward and backward pass to hold as much as one head of each message.
/// There are so many edges to a node that no tensor of nodes or weights comes near that size.
void expect_no_messages_in_memory(Module&& conv, Device device) {
  const Graph graph = remove_self_loops(random_graph(kNodes, kEdges, device));
  const Tensor x = randn({kNodes, kWidth}).to(device).set_requires_grad();
  conv.to(device);
  std::vector<Tensor> leaves = conv.parameters();
  leaves.push_back(x);
  const auto gradients = [&] { return grad(sin(conv(x, graph)).sum(), leaves); };

  auto compiled = compile(gradients);
  manual_seed(1);
  const std::vector<Tensor> actual = compiled();
  manual_seed(1);
  EXPECT_TRUE(agree(actual, gradients()));

  const std::vector<Shape> buffers = compiled.report().buffers;
  EXPECT_FALSE(buffers.empty());
  for (const Shape& shape : buffers) {
    EXPECT_LT(numel(shape), graph.num_edges() * kChannels) << to_string(shape);
  }
}

EDGEFUSE_DEVICE_SUITE(NoEdgesByFeaturesBuffer);

TEST_P(NoEdgesByFeaturesBuffer, Gat) {
  expect_no_messages_in_memory(GATConv(kWidth, kChannels, {.heads = kHeads, .dropout = 0.6}),
                               device());
}

TEST_P(NoEdgesByFeaturesBuffer, MyConv) {
  expect_no_messages_in_memory(MyConv(kWidth, kHeads, kChannels), device());
}

TEST_P(NoEdgesByFeaturesBuffer, GatV2) {
  expect_no_messages_in_memory(GATv2Conv(kWidth, kChannels, {.heads = kHeads, .dropout = 0.6}),
                               device());
}

TEST_P(NoEdgesByFeaturesBuffer, Transformer) {
  expect_no_messages_in_memory(
      TransformerConv(kWidth, kChannels, {.heads = kHeads, .dropout = 0.6}), device());
}

TEST_P(NoEdgesByFeaturesBuffer, SageMean) {
  expect_no_messages_in_memory(SAGEConv(kWidth, kWidth), device());
}

TEST_P(NoEdgesByFeaturesBuffer, SageMax) {
  expect_no_messages_in_memory(SAGEConv(kWidth, kWidth, {.aggr = Aggregation::Max}), device());
}

}  // namespace
}  // namespace edgefuse::testing
