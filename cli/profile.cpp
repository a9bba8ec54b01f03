#include <fmt/format.h>

#include <edgefuse/bench/epoch.h>
#include <edgefuse/core/random.h>
#include <edgefuse/profile/profiler.h>

#include "commands.h"
#include "json.h"
#include "progress.h"

namespace edgefuse::cli {
namespace {

void print_as_json(const Profile& profile, const AverageOptions& options) {
  for (const Average& line : profile.averages(options)) {
    print_json({{"name", line.name},
                {"module", line.module},
                {"shapes", line.shapes},
                {"calls", line.calls},
                {"self_cpu_us", line.self_cpu_us},
                {"total_cpu_us", line.total_cpu_us},
                {"self_gpu_us", line.self_gpu_us},
                {"total_gpu_us", line.total_gpu_us},
                {"allocated_bytes", line.allocated_bytes},
                {"gb_per_s", line.gigabytes_a_second}});
  }
  const StepTime step = profile.median_step();
  print_json({{"steps", std::ssize(profile.steps())},
              {"step_ms", step.wall_ms},
              {"kernel_ms", step.kernel_ms},
              {"bottleneck", profile.bottleneck()},
              {"hardware", profile.device.description()}});
}

}  // namespace

void profile(const Arguments& arguments) {
  const ProfileFlags& flags = arguments.profile;
  const Device device = arguments.run.start();
  check_outputs({{flags.trace, {".json"}}, {flags.stacks, {".txt"}}}, arguments);
  const SuiteModel model =
      flags.workload.empty() ? arguments.own_model() : arguments.workload(flags.workload);
  const Dataset data = model.load().to(device);
  std::optional<Progress> progress("profiling " + model.name);
  manual_seed(arguments.run.seed.value_or(0));
  detail::Epoch epoch(model.build(data), model.adam, data,
                      {.compile = arguments.run.compile, .inference = flags.inference});
  epoch.warm_up();
  if (flags.nvtx) {
    const NvtxRanges ranges;
    for (int64_t step = 0; step < flags.steps; ++step) {
      const ProfileScope scope("step");
      epoch();
    }
    return;
  }
  const Profile recorded = epoch.profile(flags.steps);
  progress.reset();

  if (arguments.json) {
    print_as_json(recorded, flags.table);
  } else {
    fmt::print("{}, {}, {}: the mean of {} steps\n\n{}\n{}", model.name,
               to_string(arguments.run.mode()), device.description(), flags.steps,
               recorded.table(flags.table), recorded.bottleneck());
  }
  if (!flags.trace.empty()) recorded.save_chrome_trace(flags.trace);
  if (!flags.tensorboard.empty()) recorded.save_for_tensorboard(flags.tensorboard);
  if (!flags.stacks.empty())
    recorded.save_folded_stacks(flags.stacks, device.is_cuda() ? StackTime::Gpu : StackTime::Cpu);
}

}  // namespace edgefuse::cli
