#include <algorithm>
#include <cmath>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "compile/edge_mlp.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

class Tiles : public OnEachBackend {
 protected:
  void TearDown() override { set_precision(Precision::Fp32); }

  // The compiled step, and what eager mode gives in float64.
  auto step_of(const Case& test_case, const Graph& graph) {
    const Tensors exact = make_inputs(test_case.inputs, DType::Float64, {});
    manual_seed(0);
    expected = output_and_gradients(test_case.function, exact, graph);
    return compile([test_case, inputs = make_inputs(test_case.inputs, DType::Float32, device()),
                    edges = graph.to(device())] {
      return output_and_gradients(test_case.function, inputs, edges);
    });
  }

  // A GPU leaves a weight's gradient to the library unless each multiprocessor has a tile.
  int64_t enough_for_all_blocks(int64_t rows) const {
    return GetParam() == "cuda" ? rows + 20000 : rows;
  }

  Tensors expected;
};
INSTANTIATE_TEST_SUITE_P(, Tiles, ::testing::Values("cpu", "shim", "cuda"),
                         [](const auto& instance) { return instance.param; });

int64_t library_matmuls(const CompileReport& report) {
  return std::ranges::count(report.kernels, "matmul");
}

TEST_P(Tiles, AnEdgeMlpAgreesAtOddWidthsAndRepeatsItsBits) {
  for (const auto& [least, width, hidden] :
       {std::tuple{301, 64, 64}, {700, 33, 50}, {130, 128, 100}}) {
    const int64_t edges = enough_for_all_blocks(least);
    auto step = step_of(edge_mlp(9, edges, width, hidden), random_graph(9, edges, {}));
    manual_seed(0);
    const Tensors first = step();
    EXPECT_TRUE(agree_in_output_and_gradients(first, expected)) << width;
    EXPECT_TRUE(contains(step.explain(), "a tile kernel of")) << width;
    manual_seed(0);
    const Tensors second = step();
    for (size_t i = 0; i < first.size(); ++i) EXPECT_TRUE(identical(second[i], first[i])) << i;
  }
}

TEST_P(Tiles, OfSeveralKindsOfRowsShareTheirLaunches) {
  const auto kinds = [](int64_t count) {
    Case layers{"kinds", {}, [count](const Tensors& x, const Graph& /*graph*/) {
                  Tensor total = zeros({}, like(x[0]));
                  for (int64_t kind = 0; kind < count; ++kind)
                    total = total + sin(linear(x[2 * kind], x[2 * kind + 1])).sum();
                  return total;
                }};
    for (int64_t kind = 0; kind < count; ++kind) {
      const int64_t width = kind % 3 == 0 ? 48 : 32;
      layers.inputs.insert(layers.inputs.end(), {{70 + 3 * kind, width}, {32, width}});
    }
    return layers;
  };
  auto step = step_of(kinds(9), Graph());
  EXPECT_TRUE(agree_in_output_and_gradients(step(), expected));
  if (GetParam() == "cpu") return;
  EXPECT_EQ(library_matmuls(step.report()), 0);
  EXPECT_LT(step.report().kernels.size(), 9);
}

TEST_P(Tiles, HiddenLayersNeverReachMemory) {
  const Tensors v =
      make_inputs({{600, 40}, {48, 40}, {56, 48}, {56}, {36, 56}}, DType::Float32, device());
  const NoGrad no_grad;
  const auto mlp = [&] {
    return softmax(linear(relu(linear(tanh(linear(v[0], v[1] / 8)), v[2], v[3])), v[4]) / 32, 1);
  };
  auto compiled = compile(mlp);
  EXPECT_TRUE(agree(compiled(), mlp()));
  EXPECT_EQ(library_matmuls(compiled.report()), 0);
  const auto has_the_rows = [](const Shape& shape) { return shape.front() == 600; };
  EXPECT_EQ(std::ranges::count_if(compiled.report().buffers, has_the_rows), 1);
}

TEST_P(Tiles, ServeAnyNumberOfRowsAndNone) {
  const Tensors weights = make_inputs({{50, 40}, {50}, {40, 50}}, DType::Float32, device());
  const auto step = [&](const Tensor& x) {
    const Tensor y = x + linear(sigmoid(linear(x, weights[0], weights[1])), weights[2]);
    Tensors results = grad((y * y).sum(), weights);
    results.push_back(y.detach());
    return results;
  };
  auto compiled = compile(step, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t rows : Shape{enough_for_all_blocks(600), 0, 1, 64, 65, 257}) {
    const Tensor x = randn({rows, 40}, {.device = device()});
    EXPECT_TRUE(agree(compiled(x), step(x))) << rows;
  }
  EXPECT_EQ(compiled.report().compilations, 1);
  EXPECT_EQ(library_matmuls(compiled.report()), 0);
}

TEST_P(Tiles, AnInfinityStaysOneAndInItsRow) {
  const Tensor x =
      where(eq(arange(600 * 50).reshape({600, 50}), 149), INFINITY, ones({600, 50})).to(device());
  const Tensor weight = full({40, 50}, 0.5, {.device = device()});
  auto compiled = compile([&](const Tensor& rows) { return linear(rows, weight); });
  EXPECT_TRUE(identical(compiled(x), linear(x, weight)));
  EXPECT_EQ(library_matmuls(compiled.report()), 0);
}

TEST_P(Tiles, RoundTheirOperandsToThePrecision) {
  if (GetParam() == "cpu") GTEST_SKIP() << "a CPU has one precision";
  for (const auto& [precision, most] :
       {std::pair{Precision::Tf32, 3e-3}, {Precision::Bf16, 3e-2}}) {
    for (const auto& [width, hidden] : {std::pair{128, 128}, {33, 50}}) {
      const int64_t edges = enough_for_all_blocks(150);
      auto step = step_of(edge_mlp(9, edges, width, hidden), random_graph(9, edges, {}));
      set_precision(precision);
      manual_seed(0);
      const Tensors results = step();
      for (size_t i = 0; i < results.size(); ++i) {
        const double error = abs(results[i].to(Device::cpu()) - expected[i]).max().item() /
                             abs(expected[i]).max().item();
        EXPECT_LT(error, most) << width << ", result " << i;
      }
      EXPECT_FALSE(agree_in_output_and_gradients(results, expected));
      set_precision(Precision::Fp32);
    }
  }
}

// As in a potential: a narrow basis gives wide filters, whose slices make two kinds of message.
TEST_P(Tiles, GiveTheForcesOfRadialFilters) {
  constexpr int64_t kBasis = 33, kHidden = 132, kPart = 68;
  const int64_t edges = GetParam() == "cuda" ? 60000 : 301, nodes = edges / 20;
  const Graph graph = random_graph(nodes, edges, {});
  const auto forces = [](const Tensors& v, const Graph& g) {
    const Tensor basis = v[0].detach().set_requires_grad(),
                 fade = v[1].detach().set_requires_grad();
    const Tensor filter = linear(sin(linear(basis, v[3], v[4])), v[5] / 8);
    const Tensor first = g.sum(g.src(v[2]) * filter * fade);
    const Tensor sent = g.src(cat({sin(first), v[2]}, 1)) * linear(basis, v[6], v[7]) * fade;
    const Tensor vectors = v[8].unsqueeze(2) * sent.slice(1, kPart, 2 * kPart).unsqueeze(1);
    const Tensor energy =
        sin(g.sum(sent.slice(1, 0, kPart)) / 32).sum() + cos(g.sum(vectors) / 32).sum();
    return grad(energy, {basis, fade});
  };
  const auto inputs = [&](DType dtype, Device where) {
    Tensors all = make_inputs({{edges, kBasis},
                               {edges, 1},
                               {nodes, kPart},
                               {kHidden, kBasis},
                               {kHidden},
                               {kPart, kHidden},
                               {2 * kPart, kBasis},
                               {2 * kPart},
                               {edges, 3}},
                              dtype, where);
    for (Tensor& input : all) input = input.detach() / 4;
    return all;
  };
  auto compiled = compile(
      [&, v = inputs(DType::Float32, device()), g = graph.to(device())] { return forces(v, g); });
  EXPECT_TRUE(agree(compiled(), forces(inputs(DType::Float64, {}), graph)));
  if (GetParam() == "cpu") return;
  // Only the two filters are stored: no hidden layer, and no gradient.
  set_precision(Precision::Tf32);
  compiled();
  const auto is_wide = [&](const Shape& shape) {
    return !shape.empty() && shape[0] == edges && numel(shape) >= kPart * edges;
  };
  EXPECT_EQ(std::ranges::count_if(compiled.report().buffers, is_wide), 2) << compiled.explain();
}

// Edges sorted by target, with nodes that have none, one, a few, or more than a tile's.
Graph sorted_graph(int64_t edges, Device device) {
  std::vector<int64_t> targets;
  for (int64_t turn = 0; std::ssize(targets) < edges; ++turn)
    targets.insert(targets.end(), turn % 40 == 7 ? 150 : turn * turn % 23, turn);
  targets.resize(edges);
  const Tensor ends = tensor(targets);
  const int64_t nodes = targets.back() + 2;
  return Graph(stack({remainder(arange(edges) * 7, nodes), ends}), nodes).to(device);
}

bool sums_runs(const std::string& plan) { return contains(plan, "run_sums"); }

TEST_P(Tiles, BeginTheSumOfSortedEdges) {
  if (GetParam() == "cpu") GTEST_SKIP() << "only a GPU sums runs";
  for (const int64_t width : {33, 64}) {
    const int64_t edges = GetParam() == "cuda" ? 500003 : 1003;
    const Graph graph = sorted_graph(edges, {});
    auto step = step_of(edge_mlp(graph.num_nodes(), edges, width, 40), graph);
    manual_seed(0);
    EXPECT_TRUE(agree_in_output_and_gradients(step(), expected)) << width;
    EXPECT_TRUE(sums_runs(step.explain())) << width;
  }
}

TEST_P(Tiles, SumTheEdgesOfAGraphThatVariesInAnyOrder) {
  if (GetParam() == "cpu") GTEST_SKIP() << "only a GPU sums runs";
  const NoGrad no_grad;
  const Tensor weight = randn({50, 20}, {.device = device()}) / 4;
  const auto layer = [&](const Tensor& x, const Graph& g) {
    return g.sum(tanh(linear(x, weight)));
  };
  auto compiled = compile(layer, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const Graph& graph : {sorted_graph(GetParam() == "cuda" ? 400000 : 900, device()),
                             random_graph(40, 333, device()), sorted_graph(17, device()),
                             random_graph(3, 0, device()), random_graph(1, 130, device())}) {
    const Tensor x = randn({graph.num_edges(), 20}, {.device = device()});
    EXPECT_TRUE(agree(compiled(x, graph), layer(x, graph))) << graph.num_edges();
  }
  EXPECT_EQ(compiled.report().compilations, 1);
  EXPECT_TRUE(sums_runs(compiled.explain()));
}

TEST_P(Tiles, LeaveTheSumOfShuffledConstantEdgesToASweep) {
  if (GetParam() != "shim") GTEST_SKIP() << "the plan is the same on a GPU";
  auto step = step_of(edge_mlp(90, 1003, 33, 40), random_graph(90, 1003, {}));
  manual_seed(0);
  EXPECT_TRUE(agree_in_output_and_gradients(step(), expected));
  EXPECT_FALSE(sums_runs(step.explain()));
}

// The shim's cache is so small that a few hundred edges count as much memory.
TEST(TilesOnAGpu, ComputeHiddenLayersAgainWhereThoseWouldTakeMuchMemory) {
  constexpr int64_t kMlpEdges = 768, kMlpWidth = 40, kMlpBlocks = 5;
  const Case block = edge_mlp(9, kMlpEdges, kMlpWidth, kMlpWidth);
  const Function stack = [](const Tensors& v, const Graph& g) {
    Tensors state = v;
    for (int i = 0; i < kMlpBlocks; ++i) {
      const Tensor messages = edge_messages(state, g);
      state[0] = state[0] + g.mean(messages);
      state[1] = state[1] + messages;
    }
    return state[0];
  };
  const Tensors inputs = make_inputs(block.inputs, DType::Float32, {});
  const Graph graph = random_graph(9, kMlpEdges, {});
  const auto gradients = [&] { return output_and_gradients(stack, inputs, graph); };
  const auto run_with = [&](int64_t cache_bytes, bool runs_kernels) {
    struct Idle : detail::Kernel {
      void launch(std::span<void* const> /*buffers*/, const detail::Grid& /*grid*/) const override {
      }
    };
    detail::Target target = cuda_on_host();
    target.cache_bytes = cache_bytes;
    if (!runs_kernels) target.build = [](const auto&) { return std::make_shared<Idle>(); };
    const detail::TargetOverride as_for_a_gpu(target);
    auto step = compile(gradients);
    manual_seed(0);
    const Tensors results = step();
    return std::pair(results, step.report().arena_bytes);
  };
  const auto [results, arena_bytes] = run_with(1 << 12, true);
  manual_seed(0);
  EXPECT_TRUE(agree_in_output_and_gradients(results, gradients()));
  // The block whose gradient is being taken needs its own either way.
  constexpr int64_t kEdgeTensorBytes = kMlpEdges * kMlpWidth * 4;
  EXPECT_LT(arena_bytes, run_with(1 << 30, false).second - (kMlpBlocks - 1) * kEdgeTensorBytes);
}

}  // namespace
}  // namespace edgefuse::testing
