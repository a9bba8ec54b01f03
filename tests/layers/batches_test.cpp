#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

// Everything in it mixes rows, so a row of padding would show.
struct MixingModel : GraphModule {
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& /*edge_weight*/,
                 const Tensor& types, const Membership& batch) override {
    const Tensor h = gps(relu(norm(rgcn(x, graph, types), batch)), graph, {}, {}, batch);
    return set2set(h, batch) + cat({global_max_pool(h, batch), global_mean_pool(h, batch)}, 1);
  }

  RGCNConv& rgcn = child<RGCNConv>("rgcn", 3, 4, 3);
  GraphNorm& norm = child<GraphNorm>("norm", 4);
  GPSConv& gps =
      child<GPSConv>("gps", 4, std::make_unique<ChebConv>(4, 4, 2), GPSConvOptions{.heads = 2});
  Set2Set& set2set = child<Set2Set>("set2set", 4, 1);
};

EDGEFUSE_DEVICE_SUITE(Batches);

TEST_P(Batches, OfAnySizeShareACompilationAndACapture) {
  MixingModel model;
  model.to(DType::Float64);
  model.to(device());
  auto step = compile(
      [&](const Tensor& x, const Graph& graph, const Tensor& types, const Membership& batch) {
        const Tensor out = model(x, graph, {}, types, batch);
        std::vector<Tensor> all = grad(sin(out).mean(), model.parameters());
        all.insert(all.begin(), out.detach());
        return all;
      },
      {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t nodes : {30, 21, 37, 9}) {
    const Tensor x = randn({nodes, 3}, {DType::Float64, device()});
    const Graph graph(random_integers({2, 2 * nodes + 1}, nodes).to(device()), nodes);
    const Tensor types = random_integers({graph.num_edges()}, 3).to(device());
    const Membership batch(random_integers({nodes}, nodes / 4).to(device()), nodes / 4 + 1);
    EXPECT_TRUE(agree_in_output_and_gradients(step(x, graph, types, batch),
                                              step.original()(x, graph, types, batch)))
        << nodes;
  }
  EXPECT_EQ(step.report().compilations, 1);
  EXPECT_EQ(step.report().captures, device().is_cuda() ? 1 : 0);
}

}  // namespace
}  // namespace edgefuse::testing
