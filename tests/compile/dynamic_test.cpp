// One compilation for many sizes. On the shim, as on a GPU, varying tensors are padded to capacity.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

CompileOptions dynamic_options() { return {.dynamic = Dynamic::On, .fullgraph = true}; }

EDGEFUSE_BACKEND_SUITE(DynamicRows);

TEST_P(DynamicRows, PaddingChangesNoSoftmaxNormPoolingOrLoss) {
  const Tensors weights = make_inputs({{6, 5}, {2, 3}, {6}}, DType::Float32, device());
  const auto step = [&](const Tensor& x, const Graph& graph, const Tensor& batch,
                        const Tensor& chosen) {
    const Tensor h = linear(dropout(x, 0.2), weights[0]).unflatten(1, {2, 3});
    const Tensor alpha = graph.softmax((tanh(graph.src(h) - graph.dst(h)) * weights[1]).sum(-1));
    const Tensor out = graph.aggregate(h, dropout(alpha, 0.2)).flatten(1) + weights[2];
    const Tensor normed = out / sqrt((out * out).mean(0) + 0.1);
    const Tensor pooled = scatter(normed, batch, 3, Aggregation::Mean);
    const Tensor loss =
        log_softmax(normed.rows(chosen), 1).mean() + sin(pooled).sum() + out.max(0).sum();
    Tensors results = grad(loss, weights);
    results.insert(results.begin(), {normed, alpha, pooled, loss});
    return results;
  };
  auto fast = compile(step, dynamic_options());
  // Large first, so that a smaller graph finds stale rows in its padding.
  for (const auto& [nodes, edges] :
       {std::pair{200, 900}, {190, 700}, {23, 300}, {1, 2}, {300, 1100}, {40, 40}}) {
    manual_seed(nodes);
    const Graph graph = random_graph(nodes, edges, device());
    const Tensor x = randn({nodes, 5}, {.device = device()});
    const Tensor batch = (rand({nodes}, like(x)) * 2).to(DType::Int64) * 2;
    const Tensor chosen = (rand({nodes / 3 + 3}, like(x)) * nodes).to(DType::Int32);
    manual_seed(1);
    const Tensors expected = step(x, graph, batch, chosen);
    manual_seed(1);
    const Tensors actual = fast(x, graph, batch, chosen);
    for (int i = 0; i < 4; ++i)
      EXPECT_TRUE(agree(actual[i], expected[i])) << nodes << " nodes, result " << i;
    EXPECT_TRUE(agree(Tensors(actual.begin() + 4, actual.end()),
                      Tensors(expected.begin() + 4, expected.end())));
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(DynamicRows, StayDifferentiableAcrossCalls) {
  const Tensor weight = make_inputs({{4, 4}}, DType::Float32, device())[0];
  const auto layer = [&](const Tensor& x, const Graph& graph) {
    return tanh(graph.mean(graph.src(linear(x, weight))));
  };
  auto fast = compile(layer, dynamic_options());
  const auto gradients = [&](auto& function) {
    manual_seed(3);
    Tensors inputs{weight};
    Tensor total = zeros({}, like(weight));
    for (const int nodes : {90, 30, 300, 31}) {
      inputs.push_back(randn({nodes, 4}, like(weight)).set_requires_grad());
      total =
          total + weighted_total(function(inputs.back(), random_graph(nodes, 2 * nodes, device())));
    }
    return grad(total, inputs);
  };
  EXPECT_TRUE(agree(gradients(fast), gradients(layer)));
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(DynamicRows, AnIndexIsCheckedAgainstTheTrueCountAndNotTheCapacity) {
  auto pick = compile([](const Tensor& x, const Tensor& index) { return x.rows(index).sum(); },
                      dynamic_options());
  const Tensor index = tensor({1, 7}).to(device());
  for (int call = 0; call < 2; ++call)
    EXPECT_EQ(pick(ones({9}, {.device = device()}), index).item(), 2);
  EXPECT_TRUE(fails_with([&] { pick(ones({5}, {.device = device()}), index).item(); },
                         {"position 1 is 7"}));
}

int64_t compilations_for(Dynamic dynamic, const std::vector<std::pair<int, int>>& sizes) {
  auto sum = compile([](const Tensor& x, const Graph& graph) { return graph.aggregate(x); },
                     {.dynamic = dynamic});
  for (const auto& [nodes, edges] : sizes) {
    const Graph graph = random_graph(nodes, edges, {});
    const Tensor x = rand({nodes, 2});
    EXPECT_TRUE(agree(sum(x, graph), graph.aggregate(x)));
  }
  EXPECT_EQ(std::ssize(sum.report().recompile_reasons), sum.report().compilations - 1);
  return sum.report().compilations;
}

TEST(DynamicOption, DecidesHowOftenToCompile) {
  const std::vector<std::pair<int, int>> sizes{{5, 9}, {6, 9}, {7, 20}, {8, 30}};
  EXPECT_EQ(compilations_for(Dynamic::Off, sizes), 4);
  EXPECT_EQ(compilations_for(Dynamic::Auto, sizes), 2);
  EXPECT_EQ(compilations_for(Dynamic::On, sizes), 1);
  // The first graph is a constant, and the second makes a compilation for all of its size.
  EXPECT_EQ(compilations_for(Dynamic::Off, {{5, 9}, {5, 9}, {5, 9}, {5, 9}}), 2);
  EXPECT_EQ(compilations_for(Dynamic::On, {{5, 9}, {5, 0}, {6, 0}, {6, 4}}), 1);
}

TEST(DynamicOption, EdgesMayBeAsManyAsNodesAndMapsMayBeByHead) {
  const Tensor weight = rand({3, 3});
  const auto layer = [&](const Tensor& on_edges, const Graph& graph) {
    return graph.sum(linear(on_edges, weight));
  };
  auto fast = compile(layer, dynamic_options());
  for (const auto& [nodes, edges] : {std::pair{5, 5}, {7, 7}, {5, 9}, {8, 3}}) {
    const Graph graph = random_graph(nodes, edges, {});
    const Tensor on_edges = rand({edges, 2, 3});
    EXPECT_TRUE(agree(fast(on_edges, graph), layer(on_edges, graph)));
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST(DynamicOption, WeightsMayBeArguments) {
  const auto layers = [](const Tensor& first, const Tensor& x, const Tensor& second) {
    return linear(matmul(x, first), second);
  };
  auto fast = compile(layers, dynamic_options());
  const Tensor first = rand({3, 4});
  const Tensor second = rand({2, 4});
  for (const int rows : {7, 9, 11}) {
    const Tensor x = rand({rows, 3});
    EXPECT_TRUE(agree(fast(first, x, second), layers(first, x, second)));
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST(DynamicOption, ACountThatIsReadAsANumberIsGuarded) {
  const auto branch = [](const Tensor& x) { return x.size(0) > 3 ? x / x.size(0) : -x; };
  auto fast = compile(branch, {.dynamic = Dynamic::On});
  for (const int rows : {2, 4, 8, 2})
    EXPECT_TRUE(identical(fast(ones({rows})), branch(ones({rows}))));
  ASSERT_EQ(fast.report().compilations, 3);
  EXPECT_NE(
      fast.report().recompile_reasons[0].find("from [2] to [4], and a row count could not vary "
                                              "because the function reads it as a number"),
      std::string::npos);

  auto strict = compile(branch, dynamic_options());
  strict(ones({2}));
  EXPECT_TRUE(fails_with([&] { strict(ones({4})); }, {"fullgraph", "reads it as a number"}));
}

TEST(DynamicOption, CountsThatWereUnequalAreGuarded) {
  const auto branch = [](const Tensor& a, const Tensor& b) { return same_rows(a, b) ? a + b : -a; };
  auto fast = compile(branch, {.dynamic = Dynamic::On});
  for (const auto& [a, b] : {std::pair{3, 2}, {6, 6}, {5, 4}, {4, 4}})
    EXPECT_TRUE(identical(fast(ones({a}), ones({b})), branch(ones({a}), ones({b}))));
  EXPECT_EQ(fast.report().compilations, 2);
}

TEST(DynamicOption, OpsThatNeedACountFixIt) {
  using Unary = std::function<Tensor(const Tensor&)>;
  const Tensor table = rand({4, 3});
  const std::vector<Unary> functions{
      [](const Tensor& x) { return x.slice(0, 1, 3); },
      [](const Tensor& x) { return x.transpose().rows(tensor({0, 2})); }};
  for (const Unary& function : functions) {
    auto fast = compile(function, {.dynamic = Dynamic::On});
    for (const Tensor& x : {table, rand({5, 3})}) EXPECT_TRUE(agree(fast(x), function(x)));
    EXPECT_EQ(fast.report().compilations, 2);
  }
  auto plus_table = compile([&](const Tensor& x) { return x + table; }, {.dynamic = Dynamic::On});
  EXPECT_TRUE(identical(plus_table(table), table * 2));
  EXPECT_TRUE(fails_with([&] { plus_table(rand({5, 3})); }, {"[5, 3]", "[4, 3]"}));
}

TEST(DynamicOption, FeaturesThatDoNotFitTheGraphAreRefused) {
  auto sum = compile([](const Tensor& x, const Graph& graph) { return graph.aggregate(x); },
                     {.dynamic = Dynamic::On});
  sum(ones({6}), sample_graph({}));
  EXPECT_TRUE(fails_with([&] { sum(ones({5}), sample_graph({})); }, {"6 source nodes", "[5]"}));
}

TEST(DynamicOption, TheCacheIsBounded) {
  auto twice = compile([](const Tensor& x) { return x * 2; }, {.dynamic = Dynamic::Off});
  auto strict =
      compile([](const Tensor& x) { return x * 2; }, {.dynamic = Dynamic::Off, .fullgraph = true});
  for (int rows = 1; rows <= 8; ++rows) strict(twice(ones({rows})));
  EXPECT_TRUE(fails_with([&] { strict(ones({9})); }, {"more than 8 compilations", "[8] to [9]"}));
  for (const int rows : {9, 2, 1}) twice(ones({rows}));
  EXPECT_EQ(twice.report().compilations, 10);
}

}  // namespace
}  // namespace edgefuse::testing
