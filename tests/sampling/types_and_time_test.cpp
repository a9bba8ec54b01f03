// Sampling over several types, by time, and around pairs.

#include <map>
#include <set>

#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/sampling/hetero_sampler.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>
#include <edgefuse/serving.h>

#include "compile/backends.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

using Numbers = std::vector<int64_t>;

const EdgeType kBuys{"user", "buys", "item"}, kKnows{"user", "knows", "user"};

Numbers numbers(const Tensor& values) { return values.to_vector<int64_t>(); }

Tensor random_edges(int64_t sources, int64_t targets, int64_t count) {
  return stack({randint(0, sources, {count}), randint(0, targets, {count})});
}

/// It has loops and duplicate edges, and one type of edge with none.
HeteroGraph shop(Device device) {
  return HeteroGraph({{kBuys, random_edges(40, 25, 150)},
                      {kKnows, random_edges(40, 40, 120)},
                      {{"item", "has", "tag"}, random_edges(25, 3, 0)}},
                     {{"user", 40}, {"item", 25}, {"tag", 3}})
      .with_reverses()
      .to(device);
}

HeteroFeatures features(Device device) {
  return {{"user", randn({40, 3}).to(device)},
          {"item", randn({25, 5}).to(device)},
          {"tag", randn({3, 2}).to(device)}};
}

const std::map<std::string, int64_t> kWidths{{"user", 3}, {"item", 5}, {"tag", 2}};

std::vector<Tensor> with_gradients(const Tensor& outputs, const Module& model) {
  std::vector<Tensor> results = grad(sin(outputs).sum(), model.parameters());
  results.insert(results.begin(), outputs.detach());
  return results;
}

EDGEFUSE_DEVICE_SUITE(TypedSampling);

TEST_P(TypedSampling, WithFullFanoutEqualsTheWholeGraph) {
  const HeteroGraph graph = shop(device());
  const HeteroFeatures x = features(device());
  HGTConv first(kWidths, 4, graph.edge_types(), {.heads = 2});
  HeteroStack second(Architecture::SAGE, {{"user", 4}, {"item", 4}, {"tag", 4}}, 2,
                     graph.edge_types(), {.layers = 1});
  first.to(device());
  second.to(device());
  const Tensor seeds = tensor<int64_t>({7, 0, 7, 24}).to(device());
  const HeteroBatch batch = HeteroSampler(graph, {{-1, -1}}).sample("item", {seeds});
  const auto items = [&](const HeteroFeatures& rows, const HeteroGraph& edges) {
    return second(first(rows, edges), edges).at("item");
  };
  EXPECT_TRUE(agree_in_output_and_gradients(
      with_gradients(items(batch.rows_of(x), batch.graph).rows(batch.seeds), first),
      with_gradients(items(x, graph).rows(seeds), first)));
}

TEST_P(TypedSampling, GivesEachTypeOfEdgeItsOwnFanout) {
  const HeteroGraph graph = shop(device());
  const EdgeType bought{"item", "rev_buys", "user"};
  const HeteroSampler sampler(graph, {.fanout = {0}, .fanouts = {{kKnows, {2}}, {bought, {3}}}});
  const HeteroBatch batch = sampler.sample("user", {arange(40)});
  for (const auto& [type, edges] : batch.graph.relations()) {
    const int64_t most = type == kKnows ? 2 : type == bought ? 3 : 0;
    const Tensor whole = graph[type].edge_index().transpose().rows(batch.edges.at(type));
    EXPECT_EQ(numbers(edges.src(batch.nodes.at(type.source))), numbers(whole.select(1, 0)));
    EXPECT_EQ(numbers(edges.dst(batch.nodes.at(type.target))), numbers(whole.select(1, 1)));
    EXPECT_EQ(edges.num_edges(), minimum(degree(graph[type].targets()), most).sum().item());
  }
  EXPECT_TRUE(fails_with([&] { sampler.sample("shop", {arange(2)}); }, {"'shop'", "item, tag"}));
  EXPECT_TRUE(fails_with([&] { sampler.sample("tag", {arange(4)}), device().synchronize(); },
                         {"seed 3 is 3"}));
  EXPECT_TRUE(fails_with([&] { HeteroSampler(graph, {{1, 1}, {{kKnows, {2}}}}); }, {"hops"}));
}

EDGEFUSE_DEVICE_SUITE(SamplingByTime);

TEST_P(SamplingByTime, GivesEachSeedTheGraphOfItsOwnTime) {
  const Tensor ends = cat({random_edges(30, 30, 200), tensor<int64_t>({4, 9, 4, 9}, {2, 2})}, 1);
  const Tensor times = randint(0, 10, {202}), born = randint(0, 4, {30}), x = randn({30, 3});
  GAT model(3, 2, {.hidden = 4, .dropout = 0});
  const NeighborSampler sampler(Graph(ends, 30).to(device()),
                                {.fanout = {-1, -1}, .edge_times = times, .node_times = born});
  const Numbers seeds{4, 4, 9, 17, 4}, when{9, 2, 5, 0, -1};
  std::vector<Tensor> expected;
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Tensor known = maximum(times, born.rows(ends.select(0, 0))) <= when[i];
    expected.push_back(
        model(x, Graph(ends.transpose().rows(known).transpose(), 30)).select(0, seeds[i]));
  }
  model.to(device());
  const NeighborBatch batch = sampler.sample({.nodes = tensor(seeds), .times = tensor(when)});
  EXPECT_TRUE(agree(model(x.to(device()).rows(batch.nodes), batch.graph).rows(batch.seeds),
                    stack(expected)));
}

TEST_P(SamplingByTime, NeverDrawsALaterEdgeOrItsReverse) {
  const HeteroGraph graph = shop(device());
  const Tensor times = rand({150}), joined = rand({40});
  for (const bool replace : {false, true}) {
    const HeteroBatch batch = HeteroSampler(graph, {.fanout = {2, 3, 2},
                                                    .replace = replace,
                                                    .weights = {{kBuys, rand({150})}},
                                                    .edge_times = {{kBuys, times}},
                                                    .node_times = {{"user", joined}}})
                                  .sample("user", {arange(40)});
    const auto limits = [&](const std::string& type) {
      return joined.to(device()).rows(batch.trees.at(type));
    };
    for (const EdgeType& type : {kBuys, EdgeType{"item", "rev_buys", "user"}}) {
      const Graph& edges = batch.graph[type];
      ASSERT_GT(edges.num_edges(), 20);
      EXPECT_TRUE(identical(edges.src(limits(type.source)), edges.dst(limits(type.target))));
      EXPECT_LE((times.to(device()).rows(batch.edges.at(type)) - edges.dst(limits(type.target)))
                    .max()
                    .item(),
                0);
    }
    EXPECT_LE((joined.to(device()).rows(batch.nodes.at("user")) - limits("user")).max().item(), 0);
  }
}

TEST_P(SamplingByTime, TakesTheLatestOnRequestAndNeedsTimes) {
  const Graph star(tensor<int64_t>({1, 2, 3, 4, 5, 0, 0, 0, 0, 0}, {2, 5}).to(device()), 6);
  const NeighborSampler sampler(
      star, {.fanout = {2}, .edge_times = tensor<double>({5, NAN, 9, 7, 1}), .latest = true});
  const auto edges_at = [&](double time) {
    return numbers(sampler.sample({.nodes = arange(1), .times = tensor<double>({time})}).edges);
  };
  EXPECT_EQ(edges_at(7), (Numbers{0, 3}));
  EXPECT_EQ(edges_at(0), (Numbers{1}));
  EXPECT_EQ(edges_at(NAN), (Numbers{3, 2}));
  EXPECT_TRUE(fails_with([&] { sampler.sample(arange(1)); }, {"Seeds::times"}));
  EXPECT_TRUE(fails_with([&] { NeighborSampler(star, {{2}}).sample({arange(1), {}, arange(1)}); },
                         {"given none"}));
}

EDGEFUSE_DEVICE_SUITE(SamplingPairs);

// Node 0 has the sources 1 to 6, and 1 twice. Its partners are 1 and 2.
TEST_P(SamplingPairs, DrawsInFullAndFairlyAmongTheOtherEdges) {
  const Graph star(
      tensor<int64_t>({1, 1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0, 0, 0, 2}, {2, 8}).to(device()), 7);
  const Seeds pairs{tensor<int64_t>({0, 2}), tensor<int64_t>({1, 0})};
  const Tensor heavy = tensor<float>({1e9, 1e9, 1e9, 1, 1, 1, 1, 1});
  constexpr int kBatches = 400;
  for (const NeighborOptions& options :
       std::vector<NeighborOptions>{{{2}}, {{2}, true}, {{2}, false, heavy}, {{2}, true, heavy}}) {
    const NeighborSampler sampler(star, options);
    Numbers counts(8);
    for (int number = 0; number < kBatches; ++number) {
      const Numbers edges = numbers(sampler.sample(pairs, number).edges);
      ASSERT_EQ(edges.size(), 2);
      ASSERT_TRUE(options.replace || edges[0] != edges[1]);
      for (const int64_t edge : edges) ++counts[edge];
    }
    for (int edge = 0; edge < 8; ++edge) {
      const bool is_open = edge >= 3 && edge < 7;
      EXPECT_NEAR(counts[edge], is_open ? kBatches / 2 : 0, is_open ? 45 : 0) << "edge " << edge;
    }
  }
  const NeighborSampler all(star, {{-1}});
  EXPECT_EQ(numbers(all.sample(pairs).edges), (Numbers{3, 4, 5, 6}));
  EXPECT_EQ(numbers(all.sample({tensor<int64_t>({0}), tensor<int64_t>({6})}).edges),
            (Numbers{0, 1, 2, 3, 4, 5}));
}

TEST_P(SamplingPairs, KeepsThemOutOfEveryHopAndEveryType) {
  const HeteroGraph graph = shop(device());
  const Tensor ends = graph[kBuys].edge_index();
  const Seeds pairs{ends.select(0, 0).slice(0, 0, 50), ends.select(0, 1).slice(0, 0, 50)};
  const HeteroBatch batch = HeteroSampler(graph, {{-1, -1, -1}}).sample_pairs(kBuys, pairs);
  EXPECT_EQ(numbers(batch.nodes.at("item").rows(batch.partners)), numbers(pairs.partners));
  const Numbers keys = numbers(ends.select(0, 0) * 25 + ends.select(0, 1));
  const std::set<int64_t> hidden(keys.begin(), keys.begin() + 50);
  Numbers others;
  for (int64_t edge = 0; edge < 150; ++edge) {
    if (!hidden.contains(keys[edge])) others.push_back(edge);
  }
  EXPECT_EQ(numbers(sort(batch.edges.at(kBuys)).values), others);
  EXPECT_EQ(numbers(sort(batch.edges.at({"item", "rev_buys", "user"})).values), others);
  EXPECT_EQ(batch.graph[kKnows].num_edges(), 120);
}

TEST_P(SamplingPairs, GiveAShareTheOutputsThatItHasAmongAll) {
  const Tensor ends = random_edges(60, 60, 500).to(device()), x = randn({60, 3}).to(device());
  GraphSAGE model(3, 2, {.layers = 3, .dropout = 0});
  model.to(device());
  const detail::Neighborhoods sampler(detail::plan_for(Graph(ends, 60), {{4, 3, 1}}), 0);
  const auto pairs = [&](int64_t count) {
    return Seeds{ends.select(0, 0).slice(0, 0, count), ends.select(0, 1).slice(0, 0, count)};
  };
  const auto outputs = [&](const NeighborBatch& batch) {
    return model(x.rows(batch.nodes), batch.graph).rows(batch.partners);
  };
  EXPECT_TRUE(agree(outputs(sampler.sample(pairs(6), 1, pairs(40))),
                    outputs(sampler.sample(pairs(40), 1)).slice(0, 0, 6)));
}

EDGEFUSE_BACKEND_SUITE(CompiledTypedSampling);

TEST_P(CompiledTypedSampling, OfTimedPairsCompilesOnceAndTrimsEachType) {
  const HeteroGraph graph =
      HeteroGraph({{kBuys, random_edges(40, 25, 400)}}, {{"user", 40}, {"item", 25}})
          .with_reverses()
          .to(device());
  HeteroFeatures x = features(device());
  x.erase("tag");
  HeteroStack model(Architecture::SAGE, kWidths, 2, graph.edge_types(), {.hidden = 7});
  model.to(device());
  const HeteroSampler sampler(graph, {.fanout = {3, 2}, .edge_times = {{kBuys, rand({400})}}});
  auto step = compile(
      [&](const Tensor& users, const Tensor& items, const Tensor& times) {
        const HeteroBatch batch = sampler.sample_pairs(kBuys, {users, items, times});
        const HeteroFeatures z = model(batch.rows_of(x), batch.graph);
        return with_gradients(z.at("user").rows(batch.seeds) * z.at("item").rows(batch.partners),
                              model);
      },
      {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t count : {20, 20, 3}) {
    const Tensor users = randint(0, 40, {count}).to(device()),
                 items = randint(0, 25, {count}).to(device()),
                 times = (rand({count}) - (count == 3 ? 1 : 0)).to(device());
    const uint64_t counter = detail::random_counter();
    const std::vector<Tensor> expected = step.original()(users, items, times);
    detail::random_counter() = counter;
    EXPECT_TRUE(agree_in_output_and_gradients(step(users, items, times), expected));
  }
  EXPECT_EQ(step.report().compilations, 1);
  for (const Shape& shape : step.report().buffers)
    EXPECT_FALSE(shape.size() == 2 && shape[1] == 7 && shape[0] == 20 + 60 + 120);
  EXPECT_TRUE(step.report().pruned);
}

}  // namespace
}  // namespace edgefuse::testing
