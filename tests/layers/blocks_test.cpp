// What no fixture shows: random draws, large sizes, batches that vary, and bad input.

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Tensors = std::vector<Tensor>;

Tensor integers(const Shape& shape, int64_t limit) {
  return (rand(shape) * limit).to(DType::Int64);
}

EDGEFUSE_DEVICE_SUITE(Blocks);

TEST_P(Blocks, GroupedAndBatchedProductsEqualThoseOfEachRow) {
  for (const auto& [rows, groups, k, n] :
       {std::array<int64_t, 4>{3000, 3, 70, 33}, {200, 90, 5, 130}, {0, 2, 3, 4}}) {
    const Tensor x = randn({rows, k}, {DType::Float64, device()}).set_requires_grad();
    const Tensor matrices = randn({groups, k, n}, {DType::Float64, device()}).set_requires_grad();
    const Relation relation(integers({rows}, groups - 1).to(device()), groups);
    const auto with_gradients = [&](const Tensor& out) {
      Tensors all = grad(sin(out).sum(), {x, matrices});
      all.insert(all.begin(), out.detach());
      return all;
    };
    const Tensors expected = with_gradients((x.unsqueeze(2) * gather(matrices, relation)).sum(1));
    EXPECT_TRUE(agree_in_output_and_gradients(with_gradients(grouped_matmul(x, matrices, relation)),
                                              expected));
    EXPECT_TRUE(agree_in_output_and_gradients(
        with_gradients(matmul(x.unsqueeze(1), gather(matrices, relation)).squeeze(1)), expected));
  }
}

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

TEST_P(Blocks, BatchesOfAnySizeShareACompilationAndACapture) {
  MixingModel model;
  model.to(DType::Float64);
  model.to(device());
  auto step = compile(
      [&](const Tensor& x, const Graph& graph, const Tensor& types, const Membership& batch) {
        const Tensor out = model(x, graph, {}, types, batch);
        Tensors all = grad(sin(out).mean(), model.parameters());
        all.insert(all.begin(), out.detach());
        return all;
      },
      {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t nodes : {30, 21, 37, 9}) {
    const Tensor x = randn({nodes, 3}, {DType::Float64, device()});
    const Graph graph(integers({2, 2 * nodes + 1}, nodes).to(device()), nodes);
    const Tensor types = integers({graph.num_edges()}, 3).to(device());
    const Membership batch(integers({nodes}, nodes / 4).to(device()), nodes / 4 + 1);
    EXPECT_TRUE(agree_in_output_and_gradients(step(x, graph, types, batch),
                                              step.original()(x, graph, types, batch)))
        << nodes;
  }
  EXPECT_EQ(step.report().compilations, 1);
  EXPECT_EQ(step.report().captures, device().is_cuda() ? 1 : 0);
}

TEST_P(Blocks, RgcnTakesTheMeanOfEachOfManyTypes) {
  RGCNConv conv(1, 1, 70, {.root_weight = false, .bias = false});
  conv.to(device());
  conv.parameters().front().assign(ones({}, {.device = device()}));
  const Graph star(tensor({0, 1, 2, 3, 4, 0, 0, 0, 0, 0}).reshape({2, 5}).to(device()), 5);
  const Tensor x = tensor<float>({1, 2, 4, 8, 16}, {5, 1}).to(device());
  EXPECT_EQ(conv(x, star, tensor({69, 31, 32, 69, 32}).to(device())).sum().item(), 4.5 + 2 + 10);
}

TEST_P(Blocks, DropConnectDropsTheSameWeightsAtEveryStep) {
  LSTM lstm(3, 40, {.weight_dropout = 0.25});
  GRU gru(3, 40, {.weight_dropout = 0.25});
  const Tensor x = randn({5, 2, 3}, {.device = device()});
  for (Recurrent* layer : std::initializer_list<Recurrent*>{&lstm, &gru}) {
    layer->to(device());
    const auto shares_unused = [&] {
      const Tensors gradients = grad((*layer)(x).sum(), layer->parameters());
      return std::pair{eq(gradients[0], 0).to(DType::Float32).mean().item(),
                       eq(gradients[1], 0).to(DType::Float32).mean().item()};
    };
    const auto [of_input, of_hidden] = shares_unused();
    EXPECT_EQ(of_input, 0);
    EXPECT_NEAR(of_hidden, 0.25, 0.03);
    layer->eval();
    EXPECT_EQ(shares_unused().second, 0);
  }
}

TEST_P(Blocks, RReLUDrawsItsSlopesInTraining) {
  const Tensor slopes = -RReLU(0.1, 0.3)(full({4000}, -1, {.device = device()}));
  EXPECT_NEAR(slopes.min(0).item(), 0.1, 0.001);
  EXPECT_NEAR(slopes.max(0).item(), 0.3, 0.001);
  EXPECT_NEAR(slopes.mean().item(), 0.2, 0.005);
}

TEST_P(Blocks, EdgeDropoutKeepsValuesWithTheirEdges) {
  const Tensor ends = cat({arange(2000).unsqueeze(0), 2000 + arange(2000).unsqueeze(0)});
  const Graph graph = Graph(cat({ends, ends.rows(tensor({1, 0}))}, 1), 4000).to(device());
  const Edges all{graph, graph.sources().index()};
  manual_seed(1);
  const Edges kept = dropout_edge(all, 0.3);
  EXPECT_NEAR(static_cast<double>(kept.graph.num_edges()) / 4000, 0.7, 0.03);
  EXPECT_TRUE(identical(kept.values, kept.graph.sources().index()));
  manual_seed(1);
  EXPECT_EQ(compile([&] { return kept_edges(graph, 0.3).sum(); })().item<int64_t>(),
            kept.graph.num_edges());

  const Graph both_ways = dropout_edge(all, 0.3, {.force_undirected = true}).graph;
  const Tensor one = ones({both_ways.num_edges()}, {.device = device()});
  EXPECT_NEAR(static_cast<double>(both_ways.num_edges()) / 4000, 0.7, 0.04);
  EXPECT_TRUE(identical(both_ways.sum(one), segment_sum(one, both_ways.sources())));
  EXPECT_TRUE(dropout_edge(all, 0.3, {.training = false}).graph.is(graph));
}

TEST_P(Blocks, AQueryWithNothingToAttendToStaysFinite) {
  MultiheadAttention attention(4, 2);
  attention.to(device());
  const Tensor x = randn({3, 4}, {.device = device()}).set_requires_grad();
  const Tensor out = attention.attend(x, x, x, {.key_padding_mask = x.select(1, 0) < 99}).out;
  EXPECT_TRUE(identical(out, full_like(out, 0)));
  EXPECT_TRUE(identical(grad(out.sum(), {x}).front(), full_like(x, 0)));
}

TEST_P(Blocks, LowMemoryAttentionTakesAMaskThatHasNoGradient) {
  const Tensor x = randn({5, 4}, {.device = device()}).set_requires_grad();
  const Tensor mask = randn({5, 5}, {.device = device()});
  const auto gradients = [&](bool low_memory) {
    manual_seed(0);
    MultiheadAttention attention(4, 2, {.low_memory = low_memory});
    attention.to(device());
    return grad(attention.attend(x, x, x, {.attn_mask = mask}).out.sum(), {x});
  };
  EXPECT_TRUE(agree(gradients(true), gradients(false)));
}

TEST(BlocksOnTheHost, TheDegreeHistogramCountsInEdges) {
  const Graph graph(tensor<int64_t>({0, 1, 2, 0, 3, 3, 3, 1}, {2, 4}), 4);
  EXPECT_EQ(degree_histogram(graph), (std::vector<int64_t>{2, 1, 0, 1}));
}

TEST(BlocksOnTheHost, BatchNormLoadsUnderPyTorchsNamesToo) {
  const detail::TemporaryFolder folder;
  TensorFile file;
  for (const char* name : {"weight", "bias", "running_mean", "running_var"})
    file.tensors[fmt::format("0.{}", name)] = full({2}, 4);
  file.tensors["0.num_batches_tracked"] = full({}, 7, {.dtype = DType::Int64});
  write_safetensors(folder.path() / "norm.safetensors", file);
  Sequential model;
  model.add<BatchNorm>(2, BatchNormOptions{.eps = 0});
  load_weights(model, folder.path() / "norm.safetensors");
  model.eval();
  EXPECT_TRUE(identical(model(full({1, 2}, 5)), full({1, 2}, 6)));
}

TEST(BlocksOnTheHost, NameWhatIsWrong) {
  const Graph graph(tensor({0, 1, 2, 1, 2, 0}).reshape({2, 3}), 3);
  const Tensor x = ones({3, 2});
  EXPECT_TRUE(fails_with([&] { RGCNConv(2, 2, 2)(x, graph, tensor({0, 2, 1})); },
                         {"type of edge 1 is 2", "[0, 2)"}));
  EXPECT_TRUE(fails_with([&] { RGCNConv(2, 2, 2)(x, graph); }, {"RGCNConv: the edges need types"}));
  EXPECT_TRUE(fails_with([&] { GINEConv(mlp({2, 2}))(x, graph, ones({3, 1})); },
                         {"2 features and the edges 1"}));
  EXPECT_TRUE(
      fails_with([&] { GraphConv(2, 2)(x, graph, ones({1})); }, {"edge values of [3]", "[1]"}));
  EXPECT_TRUE(fails_with([&] { GINConv(mlp({2, 2}))(x, graph, ones({3})); }, {"reads none"}));
  EXPECT_TRUE(
      fails_with([&] { NNConv(2, 2, mlp({2, 3}))(x, graph, x); }, {"gives 3 values", "[2, 2]"}));
  EXPECT_TRUE(fails_with([&] { APPNP(1, 0.1)(x, Graph(graph.edge_index(), 3, 4)); },
                         {"APPNP", "bipartite"}));
  EXPECT_TRUE(fails_with([&] { BatchNorm(2)(ones({1, 2})); }, {"2 rows or more"}));
  EXPECT_TRUE(fails_with([&] { Embedding(3, 2)(tensor({3})); }, {"Embedding", "[0, 3)"}));
  EXPECT_TRUE(
      fails_with([&] { global_add_pool(x, {tensor({0, 1}), 2}); }, {"the batch has 2 nodes"}));
  EXPECT_TRUE(fails_with([&] { LSTM(2, 2)(x); }, {"LSTM: expected [steps, batch, 2]"}));
  EXPECT_TRUE(fails_with([&] { MultiheadAttention(4, 3); }, {"3 heads cannot share 4"}));
  const Tensor learned = ones({1}).set_requires_grad();
  EXPECT_TRUE(
      fails_with([&] { recompute([&](const Tensors& in) { return in[0] * learned; }, {x}); },
                 {"make that an input"}));
}

}  // namespace
}  // namespace edgefuse::testing
