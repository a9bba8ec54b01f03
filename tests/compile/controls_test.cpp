#include <filesystem>
#include <map>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

struct Attend : Module {
  Tensor att = parameter("att", uniform({4}, 1));
  Tensor forward(const Tensor& x, const Graph& graph) override {
    // The second src(x) is there to be found common.
    const Tensor score = (tanh(graph.src(x) - graph.dst(x)) * att).sum(-1);
    return elu(graph.sum(graph.softmax(score).unsqueeze(-1) * graph.src(x)));
  }
};

struct TwoLayers : Module {
  Attend& first = child<Attend>("first");
  Attend& second = child<Attend>("a \"second\" <layer>");
  Tensor forward(const Tensor& x, const Graph& graph) override {
    return second(first(x, graph), graph);
  }
};

class Controls : public ::testing::Test {
 protected:
  Tensors output_and_gradients_of(
      const std::function<Tensor(const Tensor&, const Graph&)>& forward) const {
    const auto function = [&](const Tensors& inputs, const Graph& edges) {
      return forward(inputs[0], edges);
    };
    return output_and_gradients(function, {x, model.first.att, model.second.att}, graph);
  }

  // Compiles the model, and checks it against eager mode.
  auto checked(const CompileOptions& options) {
    auto fast = compile(model, options);
    EXPECT_TRUE(agree_in_output_and_gradients(output_and_gradients_of(std::ref(fast)),
                                              output_and_gradients_of(std::ref(model))));
    return fast;
  }

  TwoLayers model;
  Graph graph = sample_graph({});
  Tensor x = make_inputs({{6, 4}}, DType::Float32, {})[0];
};

TEST_F(Controls, EachLevelDropsKernelsOrOps) {
  std::vector<CompileReport> levels;
  for (const int level : {0, 1, 2, 3}) levels.push_back(checked({.opt_level = level}).report());
  EXPECT_EQ(std::ssize(levels[0].kernels), levels[0].ops);
  EXPECT_LT(levels[1].kernels.size(), levels[0].kernels.size());
  EXPECT_LT(levels[2].ops, levels[1].ops);
  EXPECT_LT(levels[3].kernels.size(), levels[2].kernels.size());
  EXPECT_TRUE(fails_with([&] { compile(model, {.opt_level = 4}); }, {"opt_level 4", "[0, 3]"}));
}

TEST_F(Controls, ASubmoduleCanBeLeftUnfused) {
  const size_t partly = checked({.unfused = {"first"}}).report().kernels.size();
  EXPECT_GT(partly, checked({}).report().kernels.size() + 10);
  EXPECT_LT(partly, checked({.opt_level = 0}).report().kernels.size() - 10);
  EXPECT_TRUE(fails_with([&] { checked({.unfused = {"firs"}}); }, {"no submodule 'firs'"}));
}

TEST_F(Controls, DisableOriginalAndReset) {
  EXPECT_EQ(checked({.disable = true}).report().compilations, 0);
  auto fast = checked({});
  EXPECT_EQ(&fast.original(), &model);

  double factor = 2;
  auto scale = compile([&](const Tensor& t) { return t * factor; });
  EXPECT_EQ(scale(ones({})).item(), 2);
  factor = 3;
  EXPECT_EQ(scale.original()(ones({})).item(), 3);
  EXPECT_EQ(scale(ones({})).item(), 2);
  scale.reset();
  EXPECT_EQ(scale(ones({})).item(), 3);
}

TEST_F(Controls, ModesHaveTorchCompilesNames) {
  EXPECT_EQ(mode_named("default"), Mode::Fused);
  EXPECT_EQ(mode_named("reduce-overhead"), Mode::Captured);
  EXPECT_EQ(mode_named("max-autotune"), Mode::Autotuned);
  EXPECT_EQ(mode_named("max-autotune-no-cudagraphs"), Mode::AutotunedFused);
  EXPECT_TRUE(fails_with([] { mode_named("fast"); }, {"'fast'", "captured"}));
}

TEST_F(Controls, ExplainNamesOpsModulesMemoryAndReasons) {
  const std::string text = checked({}).explain();
  for (const char* part :
       {"from    first\n", "first (backward)", "tanh", "segment_max", "writes float32[6, 4]",
        "apart   it needs what other threads", "Backward pass: ", "in an arena of"}) {
    EXPECT_TRUE(contains(text, part));
  }
  EXPECT_TRUE(contains(checked({.unfused = {"first"}}).explain(), "fusion is switched off here"));
  auto edge_mlp = compile([&] { return graph.sum(matmul(tanh(graph.src(x)), ones({4, 3}))); });
  EXPECT_TRUE(contains(edge_mlp.explain(), "Not compiled yet"));
  edge_mlp();
  EXPECT_TRUE(contains(edge_mlp.explain(),
                       "float32[11, 4] is kept for each edge or gathered row, because it is small, "
                       "and has many uses"));
}

TEST_F(Controls, ADumpHoldsEveryStage) {
  const detail::TemporaryFolder folder;
  const fs::path root = folder.path() / "dump";
  const NoGrad no_grad;
  auto fast = compile(model, {.dump = root});
  fast(x, graph);
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::directory_iterator(root / "compilation-1")) {
    files[entry.path().filename().string().substr(4)] = detail::read_whole(entry.path());
  }
  EXPECT_TRUE(contains(files["trace.txt"], "float32[11] = segment_softmax(%"));
  EXPECT_FALSE(contains(files["decompose.txt"], "segment_softmax"));
  EXPECT_TRUE(contains(files["decompose.txt"], "segment_max"));
  EXPECT_TRUE(contains(files["before-fusion.dot"], R"(a \"second\" <layer>)"));
  EXPECT_TRUE(contains(files["after-fusion.dot"], "k0 -> k1"));
  EXPECT_TRUE(contains(files["kernel-2-" + fast.report().kernels[1] + ".cpp"], "ef::tanh"));
  EXPECT_TRUE(fails_with([&] { compile(model, {.dump = "/dev/null/below"})(x, graph); },
                         {"dump", "/dev/null/below"}));
}

EDGEFUSE_DEVICE_SUITE(Replay);

TEST_P(Replay, AgreesOnEveryCase) {
  for (const Case& test_case : cases()) {
    const Tensors expected = reference(test_case);
    const Tensors inputs = make_inputs(test_case.inputs, DType::Float64, device());
    const Graph graph = sample_graph(device());
    auto step = compile([&] { return output_and_gradients(test_case.function, inputs, graph); },
                        {.backend = CompileBackend::Replay});
    manual_seed(0);
    EXPECT_TRUE(agree_in_output_and_gradients(step(), expected)) << test_case.name;
    for (const std::string& kernel : step.report().kernels)
      EXPECT_FALSE(kernel.starts_with("fused"));
  }
}

TEST_P(Replay, AppliesUpdatesAndStaysDifferentiable) {
  const Tensor state = ones({40}, {.device = device()});
  auto step = compile(
      [&](const Tensor& x) {
        Tensor y = dropout(exp(x) * state, 0.5);
        state.assign(state * 2);
        return y;
      },
      {.backend = CompileBackend::Replay});
  for (const double factor : {1, 2, 4}) {
    const Tensor x = zeros({40}, like(state)).set_requires_grad();
    const Tensor y = step(x);
    y.sum().backward();
    EXPECT_EQ(y.max(0).item(), 2 * factor);
    EXPECT_TRUE(identical(x.grad(), y));
  }
}

}  // namespace
}  // namespace edgefuse::testing
