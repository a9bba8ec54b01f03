// Sampling inside compiled functions.

#include <edgefuse/datasets/generate.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>
#include <edgefuse/serving.h>

#include "compile/backends.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

const CompileOptions kStrict{.dynamic = Dynamic::On, .fullgraph = true};

/// It has loops, duplicate edges and nodes with none.
Dataset sparse_graph(Device device) {
  Dataset data = power_law_graph({.nodes = 300, .pairs = 900, .features = 6, .classes = 3});
  const Tensor loops = tensor<int64_t>({3, 5, 5, 8, 3, 5, 5, 8}, {2, 4});
  data.graph = {cat({data.graph.edge_index(), loops}, 1), 303};
  data.x = randn({303, 6});
  data.y = data.x.slice(1, 0, 3).argmax(1);
  data.edge_weight = rand({data.graph.num_edges()}) + 0.5;
  return data.to(device);
}

/// Large, smaller, with a repeat, with no edges, and a single one.
std::vector<Tensor> batches_of_seeds(Device device) {
  std::vector<Tensor> all{arange(40), arange(40) + 100, tensor<int64_t>({5, 200, 5, 8}),
                          tensor<int64_t>({300, 302}), tensor<int64_t>({3})};
  for (Tensor& seeds : all) seeds = seeds.to(device);
  return all;
}

/// The loss and gradients of one batch.
auto step_of(Module& model, const Dataset& data, const NeighborSampler& sampler, bool weighted) {
  return [&, weighted](const Tensor& seeds) {
    const NeighborBatch batch = sampler.sample(seeds);
    const Tensor weight = weighted ? data.edge_weight.rows(batch.edges) : Tensor();
    const Tensor outputs = model(data.x.rows(batch.nodes), batch.graph, weight, {});
    const Tensor loss = cross_entropy(outputs.rows(batch.seeds), data.y.rows(seeds));
    std::vector<Tensor> results = grad(loss, model.parameters());
    results.insert(results.begin(), loss.detach());
    return results;
  };
}

EDGEFUSE_BACKEND_SUITE(CompiledSampling);

void expect_as_in_eager_mode(Architecture architecture, bool weighted, Device device) {
  const Dataset data = sparse_graph(device);
  const bool attends = detail::has_attention(architecture);
  ConvStack model(architecture, 6, 3,
                  {.hidden = 8,
                   .heads = attends ? 2 : 1,
                   .dropout = 0.25,
                   .edge_dim = attends && weighted ? 1 : 0});
  model.to(device);
  const NeighborSampler sampler(data.graph, {{4, 3}});
  auto step = compile(step_of(model, data, sampler, weighted), kStrict);
  uint64_t seed = 0;
  for (const Tensor& seeds : batches_of_seeds(device)) {
    manual_seed(++seed);
    const std::vector<Tensor> expected = step.original()(seeds);
    manual_seed(seed);
    EXPECT_TRUE(agree_in_output_and_gradients(step(seeds), expected)) << "batch " << seed;
  }
  EXPECT_EQ(step.report().compilations, 1);
  EXPECT_EQ(step.report().captures, device.is_cuda() ? 1 : 0);
  EXPECT_TRUE(step.report().pruned);
}

TEST_P(CompiledSampling, Sage) { expect_as_in_eager_mode(Architecture::SAGE, false, device()); }
TEST_P(CompiledSampling, Gat) { expect_as_in_eager_mode(Architecture::GAT, false, device()); }
TEST_P(CompiledSampling, Gcn) { expect_as_in_eager_mode(Architecture::GCN, false, device()); }
TEST_P(CompiledSampling, WeightedGcn) {
  expect_as_in_eager_mode(Architecture::GCN, true, device());
}
TEST_P(CompiledSampling, Gatv2WithEdgeFeatures) {
  expect_as_in_eager_mode(Architecture::GATv2, true, device());
}
TEST_P(CompiledSampling, TransformerWithEdgeFeatures) {
  expect_as_in_eager_mode(Architecture::Transformer, true, device());
}

TEST_P(CompiledSampling, EachLayerComputesOnlyTheRowsThatTheNextNeeds) {
  const Dataset data =
      power_law_graph({.nodes = 5000, .pairs = 50000, .features = 6, .classes = 3}).to(device());
  GraphSAGE model(6, 3, {.hidden = 24, .layers = 3, .dropout = 0});
  model.to(device());
  const NeighborSampler sampler(data.graph, {{4, 3, 2}});
  auto step = compile(step_of(model, data, sampler, false), kStrict);
  step(arange(100, device()));  // So that the rows outnumber a GPU's partial sums of a gradient.
  int64_t most_hidden_rows = 0;
  for (const Shape& shape : step.report().buffers) {
    if (shape.size() == 2 && shape[1] == 24)
      most_hidden_rows = std::max(most_hidden_rows, shape[0]);
  }
  EXPECT_EQ(most_hidden_rows, 100 + 400 + 1200);
}

TEST_P(CompiledSampling, ReturnsABatchAtItsTrueSizeAndRefusesABadSeed) {
  const NeighborSampler sampler(sparse_graph(device()).graph, {{4, 3}});
  auto nodes =
      compile([&](const Tensor& seeds) { return sampler.sample(seeds, 7).nodes; }, kStrict);
  const Tensor bad = tensor<int64_t>({1, 303}).to(device());
  EXPECT_TRUE(fails_with([&] { nodes(bad), device().synchronize(); }, {"seed 1 is 303"}));
  for (const Tensor& seeds : batches_of_seeds(device()))
    EXPECT_TRUE(identical(nodes(seeds), nodes.original()(seeds)));
}

TEST(TracedSampling, CanBeAutotuned) {
  const Dataset data = sparse_graph(Device::cpu());
  GraphSAGE model(6, 3, {.dropout = 0});
  const NeighborSampler sampler(data.graph, {{4, 3}});
  const auto step = step_of(model, data, sampler, false);
  manual_seed(0);
  const std::vector<Tensor> expected = step(arange(40));
  manual_seed(0);
  EXPECT_TRUE(agree_in_output_and_gradients(compile(step, {.mode = Mode::Autotuned})(arange(40)),
                                            expected));
}

TEST(TracedSampling, SaysWhatItCannotDo) {
  const Dataset data = sparse_graph(Device::cpu());
  const NeighborSampler sampler(data.graph, {{2}});
  const auto refuses = [&](const auto& function, const std::string& reason) {
    return fails_with([&] { compile(function)(arange(3)); }, {reason});
  };
  EXPECT_TRUE(refuses([&](const Tensor& seeds) { return sampler.sample(seeds + 1).nodes; },
                      "not one that it computes"));
  EXPECT_TRUE(
      refuses([&](const Tensor& seeds) { return ones({sampler.sample(seeds).graph.num_edges()}); },
              "must vary"));
  const Tensor x = data.x.clone().set_requires_grad();
  EXPECT_TRUE(refuses([&](const Tensor& seeds) { return x.rows(sampler.sample(seeds).nodes); },
                      "backward() inside"));
}

EDGEFUSE_DEVICE_SUITE(SampledBatches);

TEST_P(SampledBatches, AreThoseOfOneCpuThread) {
  const Dataset data = power_law_graph({.nodes = 20000, .pairs = 200000, .features = 1});
  const Tensor weights = relu(randn({data.graph.num_edges()}));
  for (const NeighborOptions& options : std::vector<NeighborOptions>{{{15, 10, 5}},
                                                                     {{100, -1}},
                                                                     {{5, 5}, true},
                                                                     {{5, 5}, false, weights},
                                                                     {{5, 5}, true, weights}}) {
    const NeighborBatch batch =
        NeighborSampler(data.graph.to(device()), options).sample(arange(500), 3);
    const int threads = num_threads();
    set_num_threads(1);
    const NeighborBatch expected = NeighborSampler(data.graph, options).sample(arange(500), 3);
    set_num_threads(threads);
    EXPECT_TRUE(identical(batch.nodes, expected.nodes));
    EXPECT_TRUE(identical(batch.edges, expected.edges));
    EXPECT_TRUE(identical(batch.graph.edge_index(), expected.graph.edge_index()));
  }
}

TEST_P(SampledBatches, GiveAShareOfTheSeedsTheOutputsThatItHasAmongAll) {
  const Dataset data = sparse_graph(device());
  GraphSAGE model(6, 3, {.layers = 3, .dropout = 0});
  model.to(device());
  const detail::Neighborhoods sampler(detail::plan_for(data.graph, {{5, 3, 1}}), 0);
  const auto outputs = [&](const NeighborBatch& batch) {
    return model(data.x.rows(batch.nodes), batch.graph).rows(batch.seeds);
  };
  const Tensor all = arange(30);
  EXPECT_TRUE(agree(outputs(sampler.sample({all.slice(0, 10, 17)}, 1, {all})),
                    outputs(sampler.sample({all}, 1)).slice(0, 10, 17)));
}

}  // namespace
}  // namespace edgefuse::testing
