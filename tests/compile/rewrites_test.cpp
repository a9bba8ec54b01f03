// Each rewrite of matmuls and sums, at sizes that set it off: it must show, and change no result.

#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kNodes = 800;
constexpr int64_t kEdges = 1701;

CompileReport checked_plan(const Case& layer, Device device, int opt_level = 3) {
  manual_seed(1);
  const Graph graph = random_graph(kNodes, kEdges, device);
  const Tensors x = make_inputs(layer.inputs, DType::Float64, device);
  auto step = compile([&] { return output_and_gradients(layer.function, x, graph); },
                      {.opt_level = opt_level});
  manual_seed(2);
  const Tensors actual = step();
  manual_seed(2);
  EXPECT_TRUE(agree_in_output_and_gradients(actual, output_and_gradients(layer.function, x, graph)))
      << layer.name;
  return step.report();
}

int64_t buffers_of(const CompileReport& report, int64_t rows, int64_t width) {
  return std::ranges::count_if(report.buffers, [&](const Shape& shape) {
    return !shape.empty() && shape[0] == rows && numel(shape) == rows * width;
  });
}

EDGEFUSE_BACKEND_SUITE(Rewrites);

TEST_P(Rewrites, NeighboursAreSummedOnTheNarrowSide) {
  const Case widens{
      "widens", {{kNodes, 5}, {120, 5}, {kEdges}}, [](const Tensors& x, const Graph& g) {
        return g.aggregate(linear(x[0], x[1]), x[2]);
      }};
  const Case narrows{"narrows", {{kNodes, 120}, {5, 120}}, [](const Tensors& x, const Graph& g) {
                       return linear(g.mean(g.src(x[0])), x[1]);
                     }};
  const Case twice{"twice", {{kNodes, 120}, {5, 120}}, [](const Tensors& x, const Graph& g) {
                     return linear(g.aggregate(g.aggregate(x[0])), x[1]);
                   }};
  EXPECT_EQ(buffers_of(checked_plan(twice, device()), kNodes, 120), 1);  // The gradient by x.
  for (const Case& layer : {widens, narrows}) {
    EXPECT_LT(buffers_of(checked_plan(layer, device()), kNodes, 120),
              buffers_of(checked_plan(layer, device(), 1), kNodes, 120))
        << layer.name;
  }
}

TEST_P(Rewrites, ASmallTablesGradientIsSummedInCopiesOnAGpu) {
  const Tensor table = randn({5, 6}, {DType::Float64, device()}).set_requires_grad();
  const auto gradient = [&](const Tensor& kinds) {
    return grad(sin(table.rows(kinds)).sum(), {table})[0];
  };
  auto fast = compile(gradient, {.dynamic = Dynamic::On});
  for (const int64_t count : {3000, 17}) {
    const Tensor kinds = randint(0, 4, {count}).to(device());
    EXPECT_TRUE(agree(fast(kinds), gradient(kinds)));
  }
  EXPECT_EQ(buffers_of(fast.report(), 5 * 64, 6), GetParam() == "cpu" ? 0 : 1);
}

TEST(Schedules, ForACachedTableAgreeAtWidthsThatFillNoLane) {
  detail::Target target = cuda_on_host();
  target.resident_threads = 256;  // So that the graph counts as large.
  target.cache_bytes = 1 << 20;
  const detail::TargetOverride scope(target);
  const Graph graph = random_graph(300, 3000, {});
  const auto attention = [](const Tensors& x, const Graph& g) {
    return g.sum(g.softmax(g.src(x[1]) * g.dst(x[1])).unsqueeze(2) * g.src(x[0]));
  };
  const Tensors x = make_inputs({{300, 2, 40}, {300, 2}}, DType::Float32, {});
  auto fast = compile([&] { return output_and_gradients(attention, x, graph); });
  manual_seed(2);
  const Tensors actual = fast();
  manual_seed(2);
  EXPECT_TRUE(agree_in_output_and_gradients(actual, output_and_gradients(attention, x, graph)));
}

TEST_P(Rewrites, NumbersThatALargeSweepGathersLieSideBySideOnAGpu) {
  constexpr int64_t kHeads = 3;
  const int64_t nodes = device().is_cuda() ? 20'000 : 300;
  const Tensors x = make_inputs({{nodes, kHeads, 92}, {nodes, kHeads}, {nodes, kHeads}},
                                DType::Float32, device());
  // The sweep by source gathers the softmax's three numbers, and any score of the targets.
  for (const bool scores_targets : {false, true}) {
    const auto gradients = [&](const Graph& g) {
      const Tensor score = g.src(x[1]) + (scores_targets ? g.dst(x[2]) : g.src(x[2]));
      return grad(sin(g.aggregate(x[0], g.softmax(tanh(score)))).sum(), x);
    };
    auto fast = compile(gradients, {.dynamic = scores_targets ? Dynamic::On : Dynamic::Off});
    for (int call = 0; call < (scores_targets ? 2 : 1); ++call) {
      const Graph graph(randint(0, nodes, {2, 20 * nodes - call}).to(device()), nodes);
      const Tensors actual = fast(graph), expected = gradients(graph);
      for (size_t i = 0; i < x.size(); ++i) EXPECT_TRUE(agree(actual[i], expected[i])) << i;
    }
    EXPECT_EQ(buffers_of(fast.report(), nodes, 4 * kHeads), GetParam() == "cpu" ? 0 : 1);
  }
}

TEST_P(Rewrites, NoEdgeGetsAMatrixOfItsOwn) {
  const Case messages{
      "messages", {{kNodes, 5}, {kEdges, 3}, {35, 3}, {35}}, [](const Tensors& x, const Graph& g) {
        return g.mean(
            (g.src(x[0]).unsqueeze(2) * linear(x[1], x[2], x[3]).unflatten(1, {5, 7})).sum(1));
      }};
  EXPECT_EQ(buffers_of(checked_plan(messages, device()), kEdges, 35), 0);
  EXPECT_GT(buffers_of(checked_plan(messages, device(), 1), kEdges, 35), 0);
}

TEST_P(Rewrites, AWideEdgeValueIsNotStoredByASweepThatReducesIt) {
  const Case normed{"normed", {{kEdges, 32}, {32, 32}}, [](const Tensors& x, const Graph& g) {
                      const Tensor m = x[0] / sqrt((x[0] * x[0]).mean(1)).unsqueeze(1);
                      return g.sum(m) + g.sum(sin(linear(m + x[0], x[1])));
                    }};
  checked_plan(normed, device());
  // There it would repeat the reduction for each channel.
  const Graph graph = random_graph(kNodes, kEdges, device());
  auto forward = compile([&](const Tensor& e) {
    const Tensor m = e / sqrt((e * e).mean(1)).unsqueeze(1);
    return Tensors{graph.sum(m), m + e};
  });
  const Tensor on_edges = rand({kEdges, 32}, {.device = device()});
  EXPECT_TRUE(agree(forward(on_edges), forward.original()(on_edges)));
  std::vector<std::string> sums = forward.report().kernels;
  std::erase_if(sums, [](const std::string& name) { return !contains(name, "segment_sum"); });
  ASSERT_EQ(sums.size(), 1);
  EXPECT_FALSE(contains(sums.front(), "add")) << sums.front();
}

TEST_P(Rewrites, AMaskIsKeptAsBits) {
  const auto masked = [](const Tensors& x, const Graph&) {
    const Tensor h = linear(x[0], x[1]);
    return linear(where((h > -0.5) & (h < 0.5), h, 0), x[2]);
  };
  EXPECT_EQ(
      buffers_of(checked_plan({"whole words", {{kNodes, 7}, {96, 7}, {5, 96}}, masked}, device()),
                 kNodes, 3),
      1);
  const CompileReport odd =
      checked_plan({"odd", {{kNodes - 1, 7}, {50, 7}, {5, 50}}, masked}, device());
  EXPECT_EQ(buffers_of(odd, (kNodes - 1) * 50 / 32 + 1, 1), 1);
}

TEST_P(Rewrites, AProjectionOfAWideMapNeedsNoWideResult) {
  const Case scores{
      "scores", {{kNodes, 6}, {48, 6}, {1, 3, 16}}, [](const Tensors& x, const Graph&) {
        return (linear(x[0], x[1]).unflatten(1, {3, 16}) * x[2]).sum(-1);
      }};
  EXPECT_EQ(buffers_of(checked_plan(scores, device()), kNodes, 48), 0);
}

TEST_P(Rewrites, MapsOfOneInputAreOneProductWithItsBias) {
  for (const int64_t width : {16, 48}) {
    const Case pair{"pair",
                    {{kNodes, 40}, {width, 40}, {width}, {width, 40}, {width}},
                    [](const Tensors& x, const Graph& g) {
                      const Tensor near = linear(x[0], x[1], x[2]);
                      return g.sum(g.src(near) * g.dst(linear(x[0], x[3], x[4])));
                    }};
    EXPECT_GT(buffers_of(checked_plan(pair, device()), kNodes, 2 * width), 0);
  }
}

TEST_P(Rewrites, AnActivationsInputIsNotKeptForBackward) {
  const auto network = [](const Tensors& x, const Graph& g) {
    const Tensor first = dropout(elu(g.sum(g.src(x[0]))), 0.5);
    const Tensor second = relu(g.sum(g.src(linear(first, x[1]))));
    return tanh(linear(second, x[2]));
  };
  const Case layers{"layers", {{kNodes, 90}, {90, 90}, {70, 90}}, network};
  EXPECT_EQ(buffers_of(checked_plan(layers, device()), kNodes, 90) + 2,
            buffers_of(checked_plan(layers, device(), 1), kNodes, 90));
}

TEST_P(Rewrites, WideHeadsKeepOneNumberAnEdge) {
  const Case attention{
      "attention", {{kNodes, 3, 72}, {kNodes, 3}}, [](const Tensors& x, const Graph& g) {
        return g.aggregate(x[0], dropout(g.softmax(g.src(x[1]) * g.dst(x[1])), 0.4));
      }};
  const Case dot_product{"dot product", {{kNodes, 3, 72}}, [](const Tensors& x, const Graph& g) {
                           return g.aggregate(x[0],
                                              g.softmax((g.src(x[0]) * g.dst(x[0])).mean(-1)));
                         }};
  EXPECT_EQ(buffers_of(checked_plan(attention, device()), kEdges, 3), 1);
  EXPECT_EQ(buffers_of(checked_plan(dot_product, device()), kEdges, 3), 2);
}

TEST_P(Rewrites, HeadsThatShareTheirEdgesKeepTheirOwnExtremes) {
  const Graph graph = sample_graph(device());
  const Tensor x = rand({graph.num_nodes(), 2, 8}, {.device = device()});
  const auto least = [&] { return graph.min(graph.dst(x.sum(-1))); };
  EXPECT_TRUE(agree(compile(least)(), least()));
}

TEST_P(Rewrites, AScaledFilterGetsBothGradientsFromOneNarrowMatmul) {
  for (const bool has_a_bias : {false, true}) {
    const Case filter{"a filter",
                      {{kNodes, 24}, {kEdges, 5}, {24, 5}, {24}, {kEdges, 1}},
                      [has_a_bias](const Tensors& x, const Graph& g) {
                        const Tensor wide =
                            has_a_bias ? linear(x[1], x[2], x[3]) : linear(x[1], x[2]);
                        return g.sum(g.src(x[0]) * wide * x[4]) + x[3];
                      }};
    // Its result has room for the bias's column.
    EXPECT_EQ(buffers_of(checked_plan(filter, device()), kEdges, 8), has_a_bias ? 1 : 0);
  }
}

TEST_P(Rewrites, OnAGpuSmallIndependentKernelsShareALaunch) {
  const Tensors x = make_inputs({{5}, {7, 3}, {11}}, DType::Float32, device());
  const NoGrad no_grad;
  auto waves = compile([&] { return Tensors{sin(x[0]), cos(x[1]), tanh(x[2])}; });
  EXPECT_TRUE(agree(waves(), {sin(x[0]), cos(x[1]), tanh(x[2])}));
  EXPECT_EQ(waves.report().kernels.size(), GetParam() == "cpu" ? 3 : 1);
}

}  // namespace
}  // namespace edgefuse::testing
