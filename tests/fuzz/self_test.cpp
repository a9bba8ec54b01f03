// The fuzzer's own tests: it must reach what it claims to, notice a fault, and shrink it.

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include <edgefuse/compile/jit/target.h>

#include "fuzz/generate.h"
#include "fuzz/judge.h"
#include "fuzz/run.h"
#include "fuzz/shrink.h"
#include "support/checks.h"

namespace edgefuse::fuzz {
namespace {

using Predicate = std::function<bool(const Program&)>;

Program first_program_that(const Predicate& suits) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    if (Program program = random_program(seed); suits(program)) return program;
  }
  throw std::logic_error("no program suits");
}

// A chain of ops on one variable, over two edges into one node.
Program chain(const Type& input, const std::vector<std::string_view>& ops) {
  Program program;
  program.graphs = {{false, 2, 2, {{0, 1}, {1, 1}}, {}}};
  program.dtype = DType::Float32;
  program.steps = {{nullptr, {}, input}};
  for (const std::string_view op : ops) {
    program.outputs = {static_cast<Value>(program.steps.size())};
    program.steps.push_back({op_named(op), {program.outputs[0] - 1}, {}});
  }
  return tidied(program).value();
}

// The CPU's target, but its kernels take a sine for each tanh.
detail::Target miscompiling_tanh() {
  detail::Target target = detail::cpu_target();
  target.build = [build = target.build](detail::KernelSource source) {
    constexpr std::string_view kCall = "ef::tanh(";
    for (size_t at = 0; (at = source.text.find(kCall)) != std::string::npos;) {
      source.text.replace(at, kCall.size(), "ef::sin(");
    }
    return build(source);
  };
  return target;
}

TEST(Fuzzer, ReachesEveryOpAndAwkwardGraphs) {
  std::set<const Op*> ops;
  std::set<std::string> graphs;
  for (uint64_t seed = 0; seed < 800; ++seed) {
    const Program program = random_program(seed);
    for (const Step& step : program.steps) ops.insert(step.op);
    const Topology& graph = program.graphs.front();
    const auto hub_degree = std::ranges::count(graph.edges, graph.targets / 2, &Edge::target);
    if (graph.targets == 0) graphs.insert("no nodes");
    if (graph.targets == 1) graphs.insert("one node");
    if (graph.targets > 1 && graph.edges.empty()) graphs.insert("no edges");
    if (graph.targets > 256) graphs.insert("many rows");
    if (graph.sources != graph.targets) graphs.insert("bipartite");
    if (hub_degree > 256) graphs.insert("hub");
  }
  for (const Op& op : all_ops()) EXPECT_TRUE(ops.contains(&op)) << op.text;
  EXPECT_EQ(graphs, (std::set<std::string>{"no nodes", "one node", "no edges", "many rows",
                                           "bipartite", "hub"}));
}

TEST(Fuzzer, PrintsLinesLikeCpp) {
  EXPECT_EQ(to_string(chain({Rows::Targets, {3}}, {"g.src(a)", "tanh(a)", "a.sum(-1)"})),
            "// float32, whole step, tensors closed over\n"
            "// g: 2 nodes, 2 edges { 0>1 1>1 }, picked {}\n"
            "auto v0 = variable({targets, 3});\n"
            "auto v1 = g.src(v0);  // {edges, 3}\n"
            "auto v2 = tanh(v1);  // {edges, 3}\n"
            "auto v3 = v2.sum(-1);  // {edges}\n"
            "return {v3};\n");
}

TEST(Fuzzer, SetsAsideOnlyWhatEagerCannotAnswer) {
  const Type edges{Rows::Edges, {8}};
  EXPECT_TRUE(is_well_posed(chain(edges, {"g.softmax(a)", "g.max(a)"})));
  EXPECT_FALSE(is_well_posed(chain(edges, {"g.softmax(a)", "g.sum(a)"})));

  const Program steep = chain(edges, {"a + 1", "pow(a, 2)", "pow(a, 2)", "pow(a, 2)", "sin(a)"});
  EXPECT_EQ(fair_dtype(steep), DType::Float64);
  EXPECT_EQ(fair_dtype(chain(edges, {"a + 1", "sin(a)"})), DType::Float32);
}

TEST(Fuzzer, FindsAndShrinksAFaultPlantedInKernels) {
  const Op* tanh = op_named("tanh(a)");
  const Predicate fails = [](const Program& program) {
    return judge(program, 3, Device::cpu()).fault.has_value();
  };
  const Program large = first_program_that([&](const Program& p) {
    return p.uses(tanh) && p.op_count() >= 5 && p.graphs[0].edges.size() > 8;
  });
  ASSERT_FALSE(fails(large));

  const detail::TargetOverride planted(miscompiling_tanh());
  ASSERT_TRUE(fails(large));
  const Program small = shrink(large, fails);
  EXPECT_EQ(small.op_count(), 1) << to_string(small);
  EXPECT_TRUE(small.uses(tanh));
}

TEST(Fuzzer, ShrinksGraphsAndWidthsToWhatAFaultNeeds) {
  // A mean that forgets to divide shows only where two edges meet.
  const Predicate fails = [](const Program& program) {
    Program faulty = program;
    for (Step& step : faulty.steps) {
      if (step.op == op_named("g.mean(a)")) step.op = op_named("g.sum(a)");
    }
    const Data data = make_data(program, DType::Float64, Device::cpu()).front();
    return !testing::agree(run_eagerly(faulty, data).outputs, run_eagerly(program, data).outputs);
  };
  const Program large = first_program_that([&](const Program& p) {
    return p.graphs[0].targets > 256 && numel(p.steps[0].type.features) > 3 && fails(p);
  });

  const Program small = shrink(large, fails);
  SCOPED_TRACE(to_string(small));
  EXPECT_EQ(small.op_count(), 1);
  EXPECT_EQ(numel(small.steps[0].type.features), 1);
  ASSERT_EQ(small.graphs.size(), 1);
  EXPECT_EQ(small.graphs[0].targets, 1);
  EXPECT_EQ(small.graphs[0].edges.size(), 2);
}

}  // namespace
}  // namespace edgefuse::fuzz
