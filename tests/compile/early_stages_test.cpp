// Work on a graph is done once for it, and is never served stale.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

Tensor picked_attention(const Tensor& x, const Graph& given, const Tensor& picked) {
  const Graph graph = detail::edit_loops(given, detail::kWithOneLoopEach);
  return graph.aggregate(x, graph.softmax((graph.src(x) * graph.dst(x)).sum(1))).rows(picked);
}

EDGEFUSE_BACKEND_SUITE(EarlyStages);

TEST_P(EarlyStages, RunOnceForEachGraph) {
  auto fast = compile(picked_attention, {.dynamic = Dynamic::On});
  const Tensor x = randn({30, 4}, {.device = device()}), picked = tensor({3, 1}).to(device());
  const auto launches = [&](const Graph& graph, const Tensor& rows) {
    const int64_t before = device_stats(device()).kernels;
    const Tensor out = fast(x, graph, rows);
    const int64_t count = device_stats(device()).kernels - before;
    EXPECT_TRUE(agree(out, picked_attention(x, graph, rows)));
    return count;
  };
  const Graph first = random_graph(30, 200, device()), second = random_graph(30, 190, device());
  const int64_t at_first = launches(first, picked), again = launches(first, picked);
  EXPECT_LE(again, 2);
  const int64_t on_other_rows = launches(first, picked + 1);
  EXPECT_GT(on_other_rows, again);
  EXPECT_GT(launches(second, picked), on_other_rows + 1);
  // A copy of the first graph's work comes back, even once the memory has grown.
  const int64_t copies = device().is_cuda() ? 2 : 0;
  EXPECT_LE(launches(first, picked), on_other_rows + copies);
  EXPECT_LT(on_other_rows, at_first - 1);
  fast(randn({300, 4}, like(x)), random_graph(300, 2000, device()), picked);
  EXPECT_LE(launches(second, picked), on_other_rows + copies);
}

TEST_P(EarlyStages, SeeEveryWayToChangeAnArgument) {
  auto fast = compile(picked_attention, {.dynamic = Dynamic::On});
  const Graph graph = random_graph(30, 200, device());
  const Tensor x = randn({30, 4}, {.device = device()}), all = arange(8, device());
  const auto agrees = [&](const Tensor& rows) {
    return agree(fast(x, graph, rows), picked_attention(x, graph, rows));
  };
  for (const int first : {0, 0, 2}) EXPECT_TRUE(agrees(all.slice(0, first, first + 4)));
  all.assign(all + 7);
  x.assign(x * 2);
  EXPECT_TRUE(agrees(all.slice(0, 2, 6)));

  // Another function's results come in the same memory each time.
  auto shifted = compile([](const Tensor& rows) { return rows + 1; });
  for (int call = 0; call < 4; ++call) EXPECT_TRUE(agrees(shifted(all + call)));

  const Tensor borrowed = from_blob(all.mutable_data<int64_t>(), {8}, like(all));
  EXPECT_TRUE(agrees(borrowed));
  all.assign(all + 1);
  EXPECT_TRUE(agrees(borrowed));
}

TEST_P(EarlyStages, ServeAGraphThatIsBuiltFromConstants) {
  const Graph graph = random_graph(1, 2, device());
  const Tensor x = make_inputs({{1, 1}}, DType::Float64, device())[0];
  const auto mean = [&] {
    const Tensor out = Graph(graph.edge_index(), num_rows(x)).mean(graph.src(x));
    return Tensors{out, grad(sin(out).sum(), {x})[0]};
  };
  auto fast = compile(mean, {.opt_level = 1});
  for (int call = 0; call < 3; ++call) {
    EXPECT_TRUE(agree(fast(), mean()));
    const NoGrad no_grad;
    x.assign(x + 1);
  }
}

TEST_P(EarlyStages, RaiseTheirErrorsInEveryCall) {
  auto fast = compile(
      [](const Tensor& x, const Tensor& ends) { return Graph(ends, num_rows(x)).aggregate(x); },
      {.dynamic = Dynamic::On});
  const Tensor x = ones({3}, {.device = device()}),
               bad = edge_index_of({0, 1, 2}, {1, 3, 0}).to(device());
  for (int call = 0; call < 3; ++call)
    EXPECT_TRUE(fails_with([&] { fast(x, bad).sum().item(); }, {"the target of edge 1 is 3"}));
  EXPECT_TRUE(fails_with([&] { fast(ones({0}, like(x)), bad).sum().item(); },
                         {"the source of edge 0 is 0"}));
  EXPECT_EQ(fast(ones({4}, like(x)), bad).sum().item(), 3);
}

TEST_P(EarlyStages, ShareHubsAndTablesOutAmongThreads) {
  const Tensor table = make_inputs({{3, 40}}, DType::Float32, device())[0];
  const auto step = [&](const Tensor& x, const Graph& graph, const Tensor& kinds) {
    const Tensor out = graph.sum(tanh(graph.src(x) + table.rows(kinds)));
    return Tensors{out, grad(out.sum(), {table})[0]};
  };
  auto fast = compile(step, {.dynamic = Dynamic::On});
  for (const int64_t edges : {900, 700}) {
    // Cubing skews the degrees.
    const Tensor ends = (pow(rand({2, edges}), 3) * 20).to(DType::Int64).to(device());
    const Tensor x = randn({20, 40}, like(table)), kinds = random_integers({edges}, 3).to(device());
    EXPECT_TRUE(agree_in_output_and_gradients(fast(x, Graph(ends, 20), kinds),
                                              step(x, Graph(ends, 20), kinds)));
  }
  EXPECT_EQ(fast.explain().find("plan_walks") != std::string::npos, GetParam() != "cpu");
}

}  // namespace
}  // namespace edgefuse::testing
