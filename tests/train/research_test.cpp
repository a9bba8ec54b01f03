// Random graph ops in a compiled step, groups of parameters, and the stacks' norms and jumps on
// disk.

#include <edgefuse/core/io/files.h>
#include <edgefuse/edgefuse.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(RandomGraphOps);

TEST_P(RandomGraphOps, CompileOnceAndDrawAsInEagerMode) {
  const auto draws = [](const Tensor& x, const Graph& graph) {
    const Edges kept = dropout_edge({graph, graph.src(x)}, 0.4, {.force_undirected = true});
    return std::vector{x.rows(randperm(num_rows(x), x.device())), kept.graph.sum(kept.values),
                       kept.graph.edge_index(), negative_sampling(graph, num_rows(x))};
  };
  auto fast = compile(draws, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const auto& [nodes, edges] :
       {std::pair{30, 200}, {9, 0}, {400, 900}, {28, 190}, {28, 190}}) {
    const Graph graph = random_graph(nodes, edges, device());
    const Tensor x = arange(nodes, device()).to(DType::Float32);
    manual_seed(nodes);
    const std::vector<Tensor> expected = draws(x, graph);
    manual_seed(nodes);
    const std::vector<Tensor> actual = fast(x, graph);
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(identical(actual[i], expected[i])) << i;
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(RandomGraphOps, NegativePairsAreTheUnlinkedOnesInEachGraphAlike) {
  const Graph graph(edge_index_of({0, 2, 2, 1, 0, 4}, {2, 4, 4, 3, 1, 4}).to(device()), 5);
  const Tensor pairs =
      negative_sampling(graph, 5000, Membership(tensor({1, 0, 1, 0, 1}).to(device()), 2));
  const auto [codes, inverse, counts] = unique(pairs.select(0, 0) * 10 + pairs.select(0, 1));
  EXPECT_EQ(codes.to_vector<int64_t>(), (std::vector<int64_t>{4, 20, 31, 40, 42}));
  EXPECT_LT(abs(counts - 1000).max().item(), 120);
  const Graph complete(edge_index_of({0, 1}, {1, 0}).to(device()), 2);
  EXPECT_TRUE(fails_with([&] { negative_sampling(complete, 1).sum().item(); }, {"linked already"}));
}

TEST_P(RandomGraphOps, AMaskMaySelectNoRowsAndIntegersStayExact) {
  const auto function = [](const Tensor& x) {
    const Tensor kept = x.rows(x.sum(1) > 0);
    return std::vector{softmax(kept, 0), logsumexp(kept, 0), global_max_pool(kept),
                       (x > 0) - INT64_MAX};
  };
  auto fast = compile(function);
  for (const Tensor& x : {full({4, 2}, -1), randn({4, 2}) + 1}) {
    const std::vector<Tensor> actual = fast(x.to(device())), expected = function(x.to(device()));
    EXPECT_TRUE(agree(actual[0], expected[0]));
    EXPECT_TRUE(agree(exp(actual[1]), exp(expected[1])));
    EXPECT_TRUE(identical(actual[2], expected[2]));
    EXPECT_TRUE(identical(actual[3], expected[3]));
  }
}

TEST(Stacks, DoNotResumeWithAResidualThatTheyLacked) {
  const detail::TemporaryFolder folder;
  const Dataset data = load_dataset("generated");
  FitOptions options{.max_epochs = 1, .compile = {.mode = Mode::Eager}};
  options.checkpoint = folder.path() / "model.h5";
  const auto train = [&](bool residual) {
    GCN model(data.num_features(), data.num_classes(), {.layers = 3, .residual = residual});
    Adam adam(model.parameters());
    fit(model, adam, data, options);
  };
  train(false);
  options.resume = options.checkpoint;
  EXPECT_TRUE(fails_with([&] { train(true); }, {"cannot resume with residual"}));
}

TEST(ParameterGroups, StepAsSeparateOptimisersDo) {
  const auto check = []<class Kind>(const Kind* /*kind*/) {
    std::vector<Tensor> w(4);
    for (Tensor& one : w) one = tensor({1.0, -2.0}).set_requires_grad();
    Kind grouped({{.parameters = {w[0]}}, {.parameters = {w[1]}, .lr = 0.3, .weight_decay = 0}},
                 {.lr = 0.1, .weight_decay = 0.2});
    Kind first({w[2]}, {.lr = 0.1, .weight_decay = 0.2}),
        second({w[3]}, {.lr = 0.3, .weight_decay = 0});
    for (int step = 0; step < 3; ++step) {
      sin(cat(w)).sum().backward();
      for (Kind* optimizer : {&grouped, &first, &second}) {
        optimizer->step();
        optimizer->zero_grad();
        optimizer->set_learning_rate(optimizer->learning_rate() / 2);
      }
    }
    EXPECT_TRUE(agree({w[0], w[1]}, {w[2], w[3]}));
    EXPECT_FALSE(agree(w[0], w[1]));
  };
  check(static_cast<Adam*>(nullptr));
  check(static_cast<AdamW*>(nullptr));
  check(static_cast<SGD*>(nullptr));
}

TEST(Stacks, WithNormsJumpsAndResidualsAreRebuiltFromTheirWeights) {
  const detail::TemporaryFolder folder;
  const auto file = folder.path() / "model.safetensors";
  const Graph graph = random_graph(9, 30, {});
  const Tensor x = randn({9, 4});
  using enum Architecture;
  for (const auto& [architecture, norm, jk] : {std::tuple{GCN, Norm::Batch, Jump::Cat},
                                               {GAT, Norm::Layer, Jump::LSTM},
                                               {SAGE, Norm::Pair, Jump::Max},
                                               {GIN, Norm::None, Jump::Last}}) {
    ConvStack model(architecture, 4, 3,
                    {.hidden = 4,
                     .heads = architecture == GAT ? 2 : 1,
                     .norm = norm,
                     .jk = jk,
                     .residual = true});
    model.eval();
    save_weights(model, file);
    EXPECT_TRUE(agree((*load_model(file))(x, graph), model(x, graph))) << to_string(architecture);
    if (architecture == SAGE) continue;
    write_safetensors(file, {.tensors = read_safetensors(file).tensors});  // As PyG saves them.
    ModelHints hints{.architecture = architecture, .residual = architecture != GAT};
    if (jk == Jump::Last) {
      EXPECT_TRUE(fails_with([&] { load_model(file, hints); }, {"--jk last or --jk max"}));
      hints.jk = Jump::Last;
    }
    EXPECT_TRUE(agree((*load_model(file, hints))(x, graph), model(x, graph)))
        << to_string(architecture);
  }
}

TEST(Stacks, LoadInPartOnRequest) {
  const detail::TemporaryFolder folder;
  const auto file = folder.path() / "model.safetensors";
  GCN saved(4, 3, {.hidden = 3}), deeper(4, 3, {.hidden = 3, .layers = 3}),
      wider(4, 5, {.hidden = 3});
  save_weights(saved, file);
  EXPECT_TRUE(fails_with([&] { load_weights(deeper, file); }, {"missing: convs.2"}));
  EXPECT_EQ(load_weights(deeper, file, Load::Matching).missing.size(), 2);
  EXPECT_TRUE(agree(deeper.parameters()[3], saved.parameters()[3]));
  EXPECT_TRUE(fails_with([&] { load_weights(wider, file, Load::Matching); }, {"misshapen"}));
  EXPECT_EQ(load_weights(wider, file, Load::Matching, {{"convs.1", "unused"}}).extra.size(), 2);
  Linear other(2, 2);
  EXPECT_TRUE(fails_with([&] { load_weights(other, file, Load::Matching); }, {"missing: weight"}));
}

TEST(Explain, BeginsWithTheLaunchesAndTheEdgeSizedTensors) {
  const Graph graph = random_graph(9, 64, {});
  const Tensor weight = randn({40, 40});
  auto plain = compile([&](const Tensor& x) { return graph.sum(relu(graph.src(x))); });
  auto mlp = compile([&](const Tensor& x) {
    return graph.sum(relu(linear(relu(graph.src(x) * graph.dst(x)), weight)));
  });
  plain(randn({9, 40}));
  mlp(randn({9, 40}));
  EXPECT_TRUE(plain.explain().starts_with("1 launch"));
  EXPECT_NE(plain.explain().find("Edge-sized tensors: none"), std::string::npos);
  const std::string summary = mlp.explain().substr(0, mlp.explain().find("\n\n"));
  for (const char* part :
       {"Edge-sized tensors: 20.0 KiB", "10.0 KiB  float32[64, 40]", "matmul reads it"})
    EXPECT_NE(summary.find(part), std::string::npos) << summary;
}

}  // namespace
}  // namespace edgefuse::testing
