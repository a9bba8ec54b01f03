#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "profile/network.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Steps = std::vector<int64_t>;

Steps step_numbers(const Profile& profile) {
  Steps numbers;
  for (const ProfileEvent& event : profile.events) {
    if (event.kind == EventKind::Step) numbers.push_back(event.step);
  }
  return numbers;
}

/// The names from the step down to the first event of that name and module.
std::string stack_of(const Profile& profile, const std::string& name, const std::string& module) {
  const auto found = std::ranges::find_if(profile.events, [&](const ProfileEvent& event) {
    return event.name == name && event.module == module;
  });
  if (found == profile.events.end()) return "missing";
  std::string stack = name;
  for (int64_t outer = found->parent; outer >= 0; outer = profile.events[outer].parent)
    stack = profile.events[outer].name + " > " + stack;
  return stack;
}

Average average_named(const Profile& profile, const std::string& name) {
  const std::vector<Average> all = profile.averages({.rows = 0});
  const auto found = std::ranges::find(all, name, &Average::name);
  return found == all.end() ? Average{} : *found;
}

EDGEFUSE_DEVICE_SUITE(Profiling);

TEST_P(Profiling, FollowsItsSchedule) {
  const std::pair<ProfilerSchedule, std::vector<Steps>> cases[] = {
      {{.skip_first = 2, .wait = 1, .warmup = 1, .active = 2, .repeat = 2}, {{4, 5}, {8, 9}}},
      {{.wait = 2, .active = 3}, {{2, 3, 4}, {7, 8, 9}, {12}}},
      {{.active = 6}, {{0, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11}, {12}}},
      {{.skip_first = 9, .warmup = 2}, {{11, 12}}},
      {{.skip_first = 20}, {}}};
  const Tensor x = ones({8}, {.device = device()});
  for (const auto& [schedule, expected] : cases) {
    std::vector<Steps> seen;
    Profiler profiler(device(), {schedule, [&](const Profile& profile) {
                                   seen.push_back(step_numbers(profile));
                                   EXPECT_DOUBLE_EQ(average_named(profile, "exp").calls, 1);
                                 }});
    for (int step = 0; step < 13; ++step) {
      exp(x);
      profiler.step();
    }
    const Steps last = step_numbers(profiler.stop());
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(last, expected.empty() ? Steps() : expected.back());
  }
}

TEST_P(Profiling, GivesEagerOpsTheirShapesMemoryAndModuleStack) {
  Network model(Plant::Nothing, device());
  Profiler profiler(device());
  {
    const ProfileScope scope("mine");
    model(model.input.x, model.input.graph).sum().backward();
  }
  sin(ones({1024, 4}, {.device = device()}));
  const Profile profile = profiler.stop();
  EXPECT_EQ(stack_of(profile, "matmul", "0.lin"), "step > mine > Network > 0 > 0.lin > matmul");
  EXPECT_EQ(stack_of(profile, "matmul", "2.lin (backward)"),
            "step > mine > backward > 2.lin (backward) > matmul");

  const auto op = std::ranges::find(profile.events, "sin", &ProfileEvent::name);
  ASSERT_NE(op, profile.events.end());
  EXPECT_EQ(op->shapes, "[1024, 4] -> [1024, 4]");
  EXPECT_EQ(op->bytes, 2 * 16384);
  const Average line = average_named(profile, "sin");
  EXPECT_EQ(line.allocated_bytes, 16384);
  EXPECT_DOUBLE_EQ(line.gigabytes_a_second,
                   2 * 16.384 / (device().is_cuda() ? line.self_gpu_us : line.self_cpu_us));
  EXPECT_EQ(profile.memory.back().live_bytes, device_stats(device()).live_bytes);
}

TEST_P(Profiling, SeesEachKernelOfACompiledFunction) {
  for (const Mode mode : {Mode::Fused, Mode::Captured}) {
    Network model(Plant::Nothing, device());
    auto step = compile(
        [&] { return grad(model(model.input.x, model.input.graph).sum(), model.parameters()); },
        {.mode = mode});
    step();
    step();  // So that it was captured before there was a profiler.
    Profiler profiler(device());
    step();
    const Profile profile = profiler.stop();
    std::vector<std::string> ops;
    for (const ProfileEvent& event : profile.events) {
      if (event.kind != EventKind::Op) continue;
      ops.push_back(event.name);
      EXPECT_EQ(event.replayed, device().is_cuda() && mode == Mode::Captured);
    }
    EXPECT_EQ(ops, step.report().kernels);
    for (const std::string& name : ops) {
      const Average line = average_named(profile, name);
      EXPECT_GT(device().is_cuda() ? line.self_gpu_us : line.self_cpu_us, 0) << name;
    }
    EXPECT_TRUE(
        contains(profile.table({.group_by = GroupBy::Module, .rows = 0}), "2.lin (backward)"));
  }
}

TEST_P(Profiling, CompilingIsOneScope) {
  const Tensor x = ones({8}, {.device = device()});
  auto function = compile([](const Tensor& in) {
    const ProfileScope scope("traced");
    return exp(in);
  });
  Profiler profiler(device());
  function(x);
  const Profile profile = profiler.stop();
  EXPECT_EQ(stack_of(profile, "compile", ""), "step > compiled function > compile");
  EXPECT_EQ(stack_of(profile, "traced", ""), "missing");
}

TEST_P(Profiling, ScopesMayCrossStepsAndOutliveTheProfiler) {
  std::optional<ProfileScope> long_lived;
  {
    const Profiler first(device());
    long_lived.emplace("long");
  }
  Profiler profiler(device());
  for (int step = 0; step < 2; ++step) {
    const ProfileScope scope("iteration");
    long_lived.reset();
    exp(ones({8}, {.device = device()}));
    profiler.step();
  }
  std::thread([] { sin(ones({8})); }).join();
  const Profile profile = profiler.stop();
  EXPECT_EQ(step_numbers(profile), (Steps{0, 1}));
  EXPECT_EQ(stack_of(profile, "exp", ""), "step > iteration > exp");
  EXPECT_EQ(stack_of(profile, "sin", ""), "missing");
  for (const Average& line : profile.averages()) EXPECT_GE(line.self_cpu_us, 0) << line.name;
}

/// One step of 100 µs in which one module runs two ops.
Profile known_profile() {
  using enum EventKind;
  return {.events = {{Step, "step", "", "", 0, -1, 0, 100},
                     {Module, "a", "a", "", 0, 0, 10, 80},
                     {Op, "exp", "a", "[1]", 0, 1, 10, 30, 3000, 7},
                     {Op, "exp", "a", "[2]", 0, 1, 50, 20, 2000},
                     {Op, "sin", "", "[1]", 0, 0, 91, 4, 0, 9}}};
}

TEST(Averages, GroupAndSortAsAsked) {
  const Profile profile = known_profile();
  const auto names = [&](const AverageOptions& options) {
    std::string all;
    for (const Average& line : profile.averages(options))
      all += fmt::format("{}:{}/{} ", line.name, line.self_cpu_us, line.total_cpu_us);
    return all;
  };
  EXPECT_EQ(names({}), "exp:50/50 a:30/80 step:16/100 sin:4/4 ");
  EXPECT_EQ(names({.group_by = GroupBy::Shapes, .rows = 3}), "a:30/80 exp:30/30 exp:20/20 ");
  EXPECT_EQ(names({.group_by = GroupBy::Module}), "a:80/80 top level:20/100 ");
  EXPECT_EQ(names({.sort_by = SortBy::TotalCpuTime, .rows = 1}), "step:16/100 ");
  EXPECT_EQ(names({.sort_by = SortBy::Memory, .rows = 1}), "sin:4/4 ");
  EXPECT_EQ(names({.sort_by = SortBy::Name, .rows = 2}), "a:30/80 exp:50/50 ");
  EXPECT_DOUBLE_EQ(profile.averages().front().gigabytes_a_second, 0.1);
}

TEST(Averages, KernelTimeIsAUnion) {
  Profile profile = known_profile();
  EXPECT_DOUBLE_EQ(profile.median_step().kernel_ms, 0.054);
  profile.events[3].start_us = 30;
  EXPECT_DOUBLE_EQ(profile.median_step().kernel_ms, 0.044);
}

TEST(ProfilerSettings, BadOnesAreNamed) {
  const auto start = [](const ProfilerSchedule& schedule) {
    Profiler(Device::cpu(), {schedule}).stop();
  };
  EXPECT_TRUE(fails_with([&] { start({.wait = -1}); }, {"wait", "-1"}));
  EXPECT_TRUE(fails_with([&] { start({.repeat = 2}); }, {"active"}));
  Profiler first(Device::cpu());
  EXPECT_TRUE(fails_with([&] { start({}); }, {"already"}));
  exp(ones({1}));
  EXPECT_EQ(average_named(first.stop(), "exp").calls, 1);
}

}  // namespace
}  // namespace edgefuse::testing
