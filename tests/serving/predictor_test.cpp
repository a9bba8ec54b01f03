#include <algorithm>
#include <cstdlib>
#include <thread>

#include <edgefuse/core/io/files.h>

#include "compile/backends.h"
#include "serving/count_allocations.h"
#include "serving/query.h"
#include "support/checks.h"
#include "support/environment.h"

namespace edgefuse::testing {
namespace {

using Sizes = std::vector<std::pair<int64_t, int64_t>>;

void expect_eager_results(Module& model, Device device, const PredictorOptions& options,
                          const Sizes& sizes) {
  model.to(device);
  const Predictor predictor(model, 6, options);
  Predictor::Context context(predictor);
  for (const auto& [nodes, edges] : sizes) {
    const Query query(nodes, edges, 6, options);
    EXPECT_TRUE(agree(query.served_by(context, predictor.outputs()), query.eagerly(model)))
        << nodes << " nodes, " << edges << " edges";
  }
}

// A lone node's edges are all loops. Small graphs follow large ones, whose data must not show.
const Sizes kSizes{{30, 200}, {5, 0}, {1, 3}, {1, 0}, {300, 1100}, {7, 7}, {256, 256}, {29, 190}};

EDGEFUSE_BACKEND_SUITE(Serving);

TEST_P(Serving, GatGivesEagerResultsAtAnySize) {
  GAT model(6, 3, {.hidden = 4, .heads = 2});
  expect_eager_results(model, device(), {}, kSizes);
}

TEST_P(Serving, GcnReadsEdgeWeights) {
  GCN model(6, 3);
  expect_eager_results(model, device(), {.edge_weights = true}, kSizes);
}

EDGEFUSE_DEVICE_SUITE(ServedModels);

TEST_P(ServedModels, GiveEagerResults) {
  using enum Architecture;
  for (const Architecture architecture : {GCN, GATv2, Transformer, SAGE, MLP}) {
    SCOPED_TRACE(to_string(architecture));
    ConvStack model(architecture, 6, 3, {.hidden = 8});
    expect_eager_results(model, device(), {}, kSizes);
  }
}

TEST_P(ServedModels, ReadEdgeFeatures) {
  using enum Architecture;
  for (const Architecture architecture : {GAT, Transformer}) {
    ConvStack model(architecture, 6, 3, {.out_heads = 2, .layers = 1, .edge_dim = 2});
    expect_eager_results(model, device(), {.edge_features = 2}, kSizes);
  }
}

struct ReversedSum : Module {
  static Edges reversed(const Graph& graph) {
    const Tensor ends = graph.edge_index();
    return {Graph(cat({ends.slice(0, 1, 2), ends.slice(0, 0, 1)}), graph.num_nodes()),
            ends.select(0, 0).to(DType::Float32)};
  }

  Tensor forward(const Tensor& x, const Graph& graph) override {
    const auto [back, weights] = graph.derive("reversed", reversed);
    return back.aggregate(lin(x), weights);
  }

  Linear& lin = child<Linear>("lin", 6, 2);
};

TEST_P(ServedModels, MayDeriveGraphsOfTheirOwn) {
  ReversedSum model;
  expect_eager_results(model, device(), {}, kSizes);
}

/// Three contexts serve at once, of which the last has `most_threads`.
void expect_right_answers_and_no_allocation(Device device, int most_threads) {
  GAT model(600, 3, {.hidden = 16, .heads = 4});
  model.to(device);
  const Predictor predictor(model, 600);
  std::vector<Query> queries;
  std::vector<Tensor> expected;
  for (int64_t nodes = 20; nodes < 1200; nodes += nodes / 2)
    expected.push_back(queries.emplace_back(nodes, 5 * nodes, 600).eagerly(model));
  std::vector<Request> requests;
  std::ranges::transform(queries, std::back_inserter(requests), &Query::request);
  const auto serve = [&](int threads) {
    Predictor::Context context(predictor, {.threads = threads});
    const Tensor out = empty({1200, 3});
    for (int round = 0; round < 6; ++round) {
      for (size_t i = 0; i < requests.size(); ++i) {
        const ArrayView view(out.mutable_data<float>(), requests[i].x.rows, 3);
        const int64_t before = allocations_so_far();
        context.run(requests[i], view);
        const int64_t made = allocations_so_far() - before;
        EXPECT_TRUE(round < 2 ? i + round > 0 || made > 0 : made == 0)
            << made << " allocations in round " << round << ", request " << i;
        EXPECT_TRUE(agree(out.slice(0, 0, view.rows), expected[i]));
      }
    }
  };
  const std::array threads{std::jthread(serve, 1), std::jthread(serve, 1),
                           std::jthread(serve, most_threads)};
}

TEST_P(ServedModels, ServeThreadsAtOnceAndAllocateNothing) {
  expect_right_answers_and_no_allocation(device(), 1);
}

TEST_P(ServedModels, AllocateNothingForARequestOnTwoThreads) {
  expect_right_answers_and_no_allocation(device(), 2);
}

TEST_P(ServedModels, AreRefusedOnceTheyChange) {
  GCN model(6, 3);
  model.to(device());
  const Predictor predictor(model, 6);
  Predictor::Context context(predictor);
  const Query query(9, 20, 6);
  model.train();
  EXPECT_TRUE(fails_with([&] { query.served_by(context, 3); }, {"have changed"}));
  model.eval();
  EXPECT_TRUE(agree(query.served_by(context, 3), query.eagerly(model)));
  model.parameters().front().assign(zeros({}, {.device = device()}));
  EXPECT_TRUE(fails_with([&] { query.served_by(context, 3); }, {"have changed"}));
}

TEST(Predictor, RefusesAModelThatReadsItsGraphsSize) {
  struct Scaled : Module {
    Tensor forward(const Tensor& x) override { return x / x.size(0); }
  } model;
  EXPECT_TRUE(fails_with([&] { Predictor(model, 3); }, {"any size", "reads it as a number"}));
}

TEST(Predictor, RunsShippedKernelsWithNoCompiler) {
  GCN model(6, 3);
  const detail::TemporaryFolder folder;
  Predictor(model, 6).save_kernels(folder.path());
  ScopedEnvironment environment;
  environment.set("EDGEFUSE_CXX", "no-such-compiler");
  EXPECT_TRUE(fails_with([&] { Predictor(model, 6); }, {"needs a C++ compiler"}));
  expect_eager_results(model, Device::cpu(), {.kernels = folder.path()}, kSizes);

  GCN wider(6, 3, {.hidden = 24});
  EXPECT_TRUE(
      fails_with([&] { Predictor(wider, 6, {.kernels = folder.path()}); }, {"save them again"}));
  for (const auto& file : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::resize_file(file, file.file_size() / 2);
  EXPECT_TRUE(fails_with([&] { Predictor(model, 6, {.kernels = folder.path()}); }, {"damaged"}));
}

}  // namespace
}  // namespace edgefuse::testing
