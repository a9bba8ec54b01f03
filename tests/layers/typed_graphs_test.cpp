#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EdgeType buys() { return {"user", "buys", "item"}; }
EdgeType likes() { return {"user", "likes", "item"}; }

HeteroGraph shop(int64_t users, int64_t items, int64_t bought, int64_t liked) {
  const auto edges = [&](int64_t count) {
    return stack({randint(0, users, {count}), randint(0, items, {count})});
  };
  return HeteroGraph({{buys(), edges(bought)}, {likes(), edges(liked)}},
                     {{"user", users}, {"item", items}})
      .with_reverses();
}

EDGEFUSE_DEVICE_SUITE(TypedGraphs);

TEST_P(TypedGraphs, OfAnySizeShareOneCompilation) {
  HGTConv conv({{"user", 3}, {"item", 4}}, 4, shop(1, 1, 0, 0).edge_types(), {.heads = 2});
  conv.to(device());
  auto fast = compile(conv, {.dynamic = Dynamic::On, .fullgraph = true});
  const NoGrad no_grad;
  for (const auto& [users, items, bought, liked] :
       {std::array{5, 5, 9, 0}, {7, 3, 0, 12}, {2, 9, 6, 6}}) {
    const HeteroGraph graph = shop(users, items, bought, liked).to(device());
    const HeteroFeatures x{{"user", randn({users, 3}).to(device())},
                           {"item", randn({items, 4}).to(device())}};
    const HeteroFeatures actual = fast(x, graph), expected = conv(x, graph);
    EXPECT_TRUE(
        agree({actual.at("user"), actual.at("item")}, {expected.at("user"), expected.at("item")}));
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(TypedGraphs, SoftmaxIsOverAllTypesHoweverLowTheScores) {
  const HeteroGraph graph = HeteroGraph({{buys(), tensor<int64_t>({0, 0, 0, 1}, {2, 2})},
                                         {likes(), tensor<int64_t>({0, 0}, {2, 1})}},
                                        {{"user", 1}, {"item", 2}})
                                .to(device());
  const HeteroEdgeValues weights = graph.softmax(
      {{buys(), full({2}, -1e4).to(device())}, {likes(), full({1}, -1e4).to(device())}});
  EXPECT_TRUE(
      agree({weights.at(buys()), weights.at(likes())}, {tensor({0.5F, 1.F}), tensor({0.5F})}));
}

TEST(TypedInputs, ThatAreWrongAreNamed) {
  const Tensor edge = tensor<int64_t>({0, 2}, {2, 1});
  EXPECT_TRUE(fails_with([&] { HeteroGraph({{buys(), edge}}, {{"user", 1}}); },
                         {"user:buys:item", "item' nodes"}));
  EXPECT_TRUE(fails_with([&] { HeteroGraph({{buys(), edge}}, {{"user", 1}, {"item", 2}}); },
                         {"user:buys:item", "2"}));
  EXPECT_TRUE(
      fails_with([&] { HeteroGraph({{buys(), Graph(edge, 1, 3)}, {likes(), Graph(edge, 1, 4)}}); },
                 {"4 nodes", "others have 3"}));
  EXPECT_TRUE(
      fails_with([] { HeteroStack(Architecture::SAGE, {{"user", 1}, {"item", 1}}, 2, {buys()}); },
                 {"with_reverses"}));

  auto same = compile([](const HeteroFeatures& x) { return x; }, {.mode = Mode::Eager});
  same(HeteroFeatures{{"user", edge}});
  EXPECT_TRUE(
      fails_with([&] { same(HeteroFeatures{{"item", edge}}); }, {"{user}, and now {item}"}));
}

}  // namespace
}  // namespace edgefuse::testing
