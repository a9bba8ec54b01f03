// A compiled function has the effects that it would have eagerly, whatever changes between calls.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

struct Noisy : Module {
  Tensor scale = parameter("scale", full({}, 3));
  Tensor forward(const Tensor& x) override { return dropout(x, 0.5, training()) * scale; }
};

EDGEFUSE_DEVICE_SUITE(NeverStale);

TEST_P(NeverStale, EachCallUpdatesOnceAndTheBodyRunsOnlyWhenTraced) {
  const Tensor count = zeros({3}, {.device = device()});
  int traces = 0;
  auto step = compile([&] {
    ++traces;
    Tensor before = count.clone();
    count.assign(count + 1);
    count.assign(count * 2);
    return std::pair{before, count};
  });
  for (const double expected : {0, 2, 6, 14, 30}) {
    const auto [before, after] = step();
    EXPECT_TRUE(identical(before, full({3}, expected)));
    EXPECT_TRUE(identical(after, full({3}, 2 * expected + 2)));
  }
  EXPECT_TRUE(identical(count, full({3}, 62)));
  EXPECT_EQ(traces, 1);
}

TEST_P(NeverStale, UpdatesReadTheOldValuesWhereverTheyAre) {
  const auto run = [](Mode mode) {
    manual_seed(0);
    const Tensor a = rand({70, 70}, {.device = device()});
    const Tensor b = rand({70, 70}, {.device = device()});
    auto step = compile(
        [&] {
          const Tensor old = a.clone();
          a.assign(a.transpose() + b.mean(0));
          b.assign(matmul(old, b) / 70);
        },
        {.mode = mode});
    for (int call = 0; call < 3; ++call) step();
    return Tensors{a, b};
  };
  EXPECT_TRUE(agree(run(Mode::Captured), run(Mode::Eager)));
}

TEST_P(NeverStale, SeesDataChangedInPlace) {
  const Tensor x = tensor(std::vector{1.F, 2.F, 3.F, 4.F}, {2, 2}).to(device());
  const Tensor index = tensor({0, 0}).to(device());
  auto pick = compile([&] { return x.rows(index).sum(); });
  EXPECT_EQ(pick().item(), 6);
  x.assign(x * 10);
  EXPECT_EQ(pick().item(), 60);
  EXPECT_EQ(pick.report().compilations, 1);
  // The index had been taken as constant. Once it is seen to change, it no longer is.
  for (const int row : {1, 0, 1}) {
    index.assign(full({}, row, like(index)));
    EXPECT_EQ(pick().item(), row == 1 ? 140 : 60);
  }
  EXPECT_EQ(pick.report().compilations, 2);
}

TEST_P(NeverStale, AnotherGraphOfTheSameSizeGivesItsOwnResult) {
  auto neighbours = compile([](const Tensor& x, const Graph& graph) { return graph.aggregate(x); });
  const Tensor x = tensor({1.F, 2.F}).to(device());
  for (const int source : {0, 1, 0}) {
    const Graph graph(tensor(std::vector{source, 1}, {2, 1}).to(device()), 2);
    EXPECT_TRUE(identical(neighbours(x, graph), tensor({0.F, source + 1.F})));
  }
}

TEST_P(NeverStale, NeverSpecialisesOnAnArgumentsValues) {
  auto total = compile([](const Tensor& x, const Tensor& index) { return scatter(x, index, 3); });
  const Tensor x = tensor({1.F, 2.F}).to(device());
  const auto index = [](int a, int b) { return tensor({a, b}).to(device()); };
  EXPECT_TRUE(identical(total(x, index(0, 2)), tensor({1.F, 0.F, 2.F})));
  EXPECT_TRUE(identical(total(x, index(1, 1)), tensor({0.F, 3.F, 0.F})));
  EXPECT_TRUE(
      fails_with([&] { total(x, index(1, 7)).sum().item(); }, {"position 1 is 7", "[0, 3)"}));
  EXPECT_TRUE(identical(total(x * 2, index(2, 0)), tensor({4.F, 0.F, 2.F})));
  EXPECT_EQ(total.report().compilations, 1);
}

TEST_P(NeverStale, TakesStridedAndUnalignedTensors) {
  const Tensor base = rand({9, 8}, {.device = device()});
  const Tensor unaligned = base.flatten().slice(0, 1, 65).reshape({8, 8});
  auto add = compile([&](const Tensor& x) { return x + unaligned; });
  for (int call = 0; call < 3; ++call) {
    const Tensor strided = base.slice(0, 0, 8).transpose();
    EXPECT_TRUE(identical(add(strided), strided + unaligned));
    base.assign(base * 2);
  }
}

TEST_P(NeverStale, DrawsTheMasksThatEagerModeDraws) {
  const Tensor x = ones({200}, {.device = device()});
  const auto masks = [&](Mode mode) {
    auto draw = compile([&] { return dropout(x, 0.5) + 4 * dropout(x, 0.3); }, {.mode = mode});
    manual_seed(5);
    Tensors drawn{draw(), draw(), draw(), rand({200}, like(x)), draw()};
    manual_seed(5);
    drawn.push_back(draw());
    return drawn;
  };
  const Tensors compiled = masks(Mode::Captured);
  EXPECT_TRUE(identical(cat(compiled), cat(masks(Mode::Eager))));
  EXPECT_FALSE(identical(compiled[1], compiled[2]));
  EXPECT_TRUE(identical(compiled[0], compiled[5]));
}

TEST_P(NeverStale, KeptResultsStayValidAndSteadyStateAllocatesNothing) {
  Tensor count = zeros({}, {.device = device()});
  auto next = compile([&] {
    count.assign(count + 1);
    return count;
  });
  Tensors kept;
  for (int call = 0; call < 8; ++call) kept.push_back(next().unsqueeze(0));
  EXPECT_EQ(cat(kept).to_vector<int>(), (std::vector{1, 2, 3, 4, 5, 6, 7, 8}));
  kept.clear();
  Tensor last = next();
  const int64_t live = device_stats(device()).live_bytes;
  const int64_t captures = next.report().captures;
  for (int call = 0; call < 8; ++call) last = next();
  EXPECT_EQ(last.item(), 17);
  EXPECT_EQ(device_stats(device()).live_bytes, live);
  EXPECT_EQ(next.report().captures, captures);
}

TEST_P(NeverStale, FollowsAModulesModeAndType) {
  Noisy model;
  model.to(device());
  auto fast = compile(model);
  const Tensor x = ones({100}, {.device = device()});
  EXPECT_EQ(fast(x).min(0).item(), 0);
  model.eval();
  EXPECT_EQ(fast(x).min(0).item(), 3);
  model.train();
  EXPECT_EQ(fast(x).min(0).item(), 0);
  model.to(DType::Float64);
  EXPECT_EQ(fast(x).dtype(), DType::Float64);
  EXPECT_EQ(fast.report().recompile_reasons,
            (std::vector<std::string>{"a module switched between train() and eval()",
                                      "a module was moved or converted"}));
}

TEST_P(NeverStale, RepeatsTheModeSwitchesOfItsBody) {
  Noisy model;
  model.to(device());
  auto evaluate = compile([&](const Tensor& x) {
    model.eval();
    return model(x);
  });
  for (const bool before : {true, false, true}) {
    model.train(before);
    EXPECT_EQ(evaluate(ones({9}, {.device = device()})).sum().item(), 27);
    EXPECT_FALSE(model.training());
  }
  EXPECT_EQ(evaluate.report().compilations, 1);
}

TEST_P(NeverStale, GradientsAccumulateAndCanBeEdited) {
  const Tensor weight = ones({2}, {.device = device()}).set_requires_grad();
  const Tensor x = full({2}, 3, like(weight)).set_requires_grad();
  auto accumulate = compile([&](const Tensor& input) { (input * weight).sum().backward(); });
  for (int call = 1; call <= 4; ++call) {
    accumulate(x);
    EXPECT_TRUE(identical(weight.grad(), full({2}, 3 * call)));
    EXPECT_TRUE(identical(x.grad(), full({2}, call)));
  }
  compile([&] {
    weight.grad().assign(minimum(weight.grad(), 5));
    x.clear_grad();
  })();
  EXPECT_TRUE(identical(weight.grad(), full({2}, 5)));
  EXPECT_FALSE(x.grad().defined());
}

TEST_P(NeverStale, SeveralForwardPassesMayWaitForOneBackwardPass) {
  const auto gradients = [](Mode mode) {
    manual_seed(0);
    Noisy model;
    model.to(device());
    auto fast = compile([&](const Tensor& x) { return tanh(model(x)); }, {.mode = mode});
    const Tensor x = uniform({50}, 0.2, {.device = device()}).set_requires_grad();
    Tensor y = x;
    for (int call = 0; call < 5; ++call) y = y + fast(y) / 8;
    return grad(y.sum(), {x, model.scale});
  };
  EXPECT_TRUE(agree(gradients(Mode::Captured), gradients(Mode::Eager)));
}

TEST(TensorsMadeInside, StartAnewAtEachCall) {
  auto total = compile([](const Tensor& x) {
    Tensor sum = tensor({1.F});
    sum.assign(sum + x.sum());
    return sum;
  });
  for (int call = 0; call < 3; ++call) EXPECT_EQ(total(ones({2})).item(), 3);
}

TEST_P(NeverStale, RefusesWhatCannotBeReplayed) {
  const Tensor x = ones({2}, {.device = device()});
  const auto refused = [&](const auto& function, const std::string& fragment) {
    return fails_with([&] { compile(function)(x); }, {fragment});
  };
  EXPECT_TRUE(refused([](const Tensor& t) { return t * t.sum().item(); }, "return the tensor"));
  EXPECT_TRUE(refused([](const Tensor& t) { t.assign(t * 2); }, "cannot write to an argument"));
  EXPECT_TRUE(refused([&](const Tensor& t) { x.assign(t * 2); }, "argument 0"));
  EXPECT_TRUE(refused([](const Tensor&) { manual_seed(1); }, "manual_seed"));
  const Tensor state = x.clone();
  const auto stale_view = [&](const Tensor& t) {
    const Tensor view = state.unsqueeze(0);
    state.assign(t * 2);
    return view * 1;
  };
  EXPECT_TRUE(refused(stale_view, "view taken before"));

  Tensor escaped;
  compile([&](const Tensor& t) { escaped = t * 2; })(x);
  EXPECT_TRUE(fails_with([&] { escaped + x; }, {"has no data"}));
  EXPECT_TRUE(identical(x + state, full({2}, 2)));
}

}  // namespace
}  // namespace edgefuse::testing
