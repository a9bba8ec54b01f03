// What compiles once, whichever of its dimensions vary, and whatever their counts.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

CompileOptions once() { return {.dynamic = Dynamic::On, .fullgraph = true}; }

// Of a [n, 4], b [m, 4] and pairs [2, k] of their rows.
using OfTwoSets = std::function<Tensor(const Tensor& a, const Tensor& b, const Tensor& pairs)>;

::testing::AssertionResult compiles_once(const OfTwoSets& function, Device device,
                                         bool whole_step = true) {
  const auto step = [](auto&& forward, const Tensor& a, const Tensor& b, const Tensor& pairs) {
    const Tensor out = forward(a, b, pairs);
    Tensors results = grad(sin(out).sum(), {a, b});
    results.insert(results.begin(), out);
    return results;
  };
  auto forward = compile(function, once());
  auto both = compile([&](const auto&... given) { return step(function, given...); }, once());
  // All counts are equal at first, and some are 0 or 1 later.
  for (const Shape& counts : {Shape{5, 5, 5}, {9, 3, 20}, {1, 7, 0}, {6, 1, 1}, {9, 3, 20}}) {
    const Tensors x = make_inputs({{counts[0], 4}, {counts[1], 4}}, DType::Float64, device);
    const Tensor pairs =
        stack({random_integers({counts[2]}, counts[0]), random_integers({counts[2]}, counts[1])})
            .to(device);
    manual_seed(1);
    const Tensors expected = step(function, x[0], x[1], pairs);
    manual_seed(1);
    const Tensors actual = whole_step ? both(x[0], x[1], pairs) : step(forward, x[0], x[1], pairs);
    if (auto same = agree_in_output_and_gradients(actual, expected); !same)
      return same << " at " << to_string(counts);
  }
  const int64_t compilations = forward.report().compilations + both.report().compilations;
  return compilations == 1 ? ::testing::AssertionSuccess()
                           : ::testing::AssertionFailure() << forward.explain() << both.explain();
}

Graph graph_of(const Tensor& a, const Tensor& b, const Tensor& pairs) {
  return {pairs, num_rows(a), num_rows(b)};
}

EDGEFUSE_BACKEND_SUITE(RowDomains);

#define EXPECT_COMPILES_ONCE(...)                                                           \
  EXPECT_TRUE(                                                                              \
      compiles_once([&]([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b, \
                        [[maybe_unused]] const Tensor& pairs) { return __VA_ARGS__; },      \
                    device()))

TEST_P(RowDomains, PairsMayBeArgumentsAndResults) {
  EXPECT_COMPILES_ONCE((a.rows(pairs.select(0, 0)) * b.rows(pairs.select(0, 1))).sum(1));
  EXPECT_COMPILES_ONCE(graph_of(a, b, pairs).edge_index() * a.sum());
  EXPECT_COMPILES_ONCE(graph_of(a, b, pairs).aggregate(a) + b);
  EXPECT_COMPILES_ONCE(
      scatter(a.rows(pairs.select(0, 0)), pairs.select(0, 1), num_rows(b), Aggregation::Mean));
  EXPECT_COMPILES_ONCE(pairs.flatten() * b.sum());
}

TEST_P(RowDomains, MayBeJoinedStackedAndFlattened) {
  EXPECT_COMPILES_ONCE(tanh(cat({a, ones({2, 4}, like(a)), b.rows(pairs.select(0, 1)), b})));
  EXPECT_COMPILES_ONCE(stack({a, a * a}).mean(1));
  EXPECT_COMPILES_ONCE(cat({a.transpose(), b.transpose()}, 1));
  EXPECT_COMPILES_ONCE(exp(a.flatten()).reshape({-1, 2}).sum(1));
  EXPECT_COMPILES_ONCE(stack({b, 2 * b}).reshape({-1, 4}));
}

TEST_P(RowDomains, MayBeAnySideOfAMatmul) {
  const Tensor by_head = make_inputs({{2, 2, 3}}, DType::Float64, device())[0].detach();
  const auto heads = [](const Tensor& x) { return x.unflatten(1, {2, 2}).transpose(); };
  EXPECT_COMPILES_ONCE(matmul(a.transpose(), a));
  EXPECT_COMPILES_ONCE(matmul(a, b.transpose()));
  EXPECT_COMPILES_ONCE(matmul(matmul(a.transpose(), a), b.transpose()));
  EXPECT_COMPILES_ONCE(matmul(heads(a), by_head).transpose().flatten(1));
  EXPECT_COMPILES_ONCE(matmul(softmax(matmul(heads(a), heads(b).transpose(1, 2)), 2), heads(b)));
}

TEST_P(RowDomains, MayBePaired) {
  const auto gaps = [](const Tensor& a, const Tensor& b) { return sin(a.unsqueeze(1) - b).sum(2); };
  EXPECT_COMPILES_ONCE(gaps(a, b).transpose() * gaps(b, a));
  EXPECT_COMPILES_ONCE(gaps(a, b).max(0) + gaps(b, a).argmin(1));
}

TEST_P(RowDomains, ShapeNoise) {
  EXPECT_COMPILES_ONCE(a + randn_like(a) * exp(a));
  EXPECT_COMPILES_ONCE(dropout(a.transpose(), 0.5));
}

TEST_P(RowDomains, StayDifferentiableInAnyDimension) {
  const auto scores = [](const Tensor& a, const Tensor& b, const Tensor&) {
    return tanh(matmul(a, b.transpose())).transpose();
  };
  EXPECT_TRUE(compiles_once(scores, device(), /*whole_step=*/false));
}

TEST_P(RowDomains, FourRelationsThatAreEachSometimesEmptyShareOneCompilation) {
  const Tensor weight = make_inputs({{40, 3}}, DType::Float32, device())[0];
  const auto step = [&](const Tensor& x, const auto&... graphs) {
    const Tensor out = (graphs.mean(linear(tanh(graphs.src(x) * graphs.dst(x)), weight)) + ...);
    return Tensors{out, grad(sin(out).sum(), {weight})[0]};
  };
  auto fast = compile(step, once());
  for (int call = 0; call < 16; ++call) {
    const int64_t nodes = 6 + call;
    const auto graph = [&](int bit) {
      return random_graph(nodes, (call >> bit & 1) * nodes, device());
    };
    const std::array graphs{graph(0), graph(1), graph(2), graph(3)};
    const Tensor x = randn({nodes, 3}, like(weight));
    EXPECT_TRUE(agree_in_output_and_gradients(fast(x, graphs[0], graphs[1], graphs[2], graphs[3]),
                                              step(x, graphs[0], graphs[1], graphs[2], graphs[3])))
        << call;
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST_P(RowDomains, AnExtremeOfNoRowsIsTheErrorThatItIsEagerly) {
  auto largest = compile([](const Tensor& x) { return x.max(0); }, once());
  EXPECT_EQ(largest(ones({3}, {.device = device()})).item(), 1);
  EXPECT_TRUE(fails_with([&] { largest(ones({0}, {.device = device()})); }, {"max", "is empty"}));
}

EDGEFUSE_DEVICE_SUITE(ManyRows);

TEST_P(ManyRows, GetWideIndicesWithNoNewCompilation) {
  const Tensor columns = arange(1 << 14, device()).to(DType::Float32);
  // The position of each draw is beyond 32 bits at the second size, but nothing that large is
  // stored.
  auto fast = compile([&](const Tensor& x) { return dropout(x * columns, 0.5).max(1); }, once());
  for (const int64_t rows : {3, (1 << 17) + 9}) {
    const Tensor peaks = fast(ones({rows, 1}, like(columns)));
    EXPECT_GT(peaks.min(0).item(), 2 * ((1 << 14) - 40));
    EXPECT_EQ(peaks.size(0), rows);
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

struct ReadsItsRows : Module {
  Tensor forward(const Tensor& x) override { return x / x.size(0); }
};

TEST(Recompiling, IsReportedTheFirstTimeWithTheModule) {
  Sequential model;
  model.add<Sequential>().add<ReadsItsRows>();
  auto fast = compile(model, {.dynamic = Dynamic::On});
  auto broadcast = compile([](const Tensor& a, const Tensor& b) { return a + b; }, once());
  fast(ones({2}));
  broadcast(ones({3}), ones({3}));
  ::testing::internal::CaptureStderr();
  fast(ones({3}));
  EXPECT_TRUE(identical(broadcast(ones({3}), ones({1})), full({3}, 2)));
  const std::string warnings = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(contains(warnings, "(in the child 0.0)"));
  EXPECT_TRUE(contains(warnings, "took it for the same rows as another's (at the top level)"));
}

}  // namespace
}  // namespace edgefuse::testing
