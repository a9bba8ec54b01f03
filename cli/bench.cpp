#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <edgefuse/bench/report/suite_fields.h>
#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/bench/workloads.h>

#include "commands.h"
#include "progress.h"

namespace edgefuse::cli {
namespace {

// All are looked up first, so that a wrong name is refused before minutes of timing.
std::vector<SuiteModel> models_of(const Arguments& arguments) {
  if (!arguments.data.dataset.empty() || !arguments.data.edges.empty())
    return {arguments.own_model()};
  std::vector<SuiteModel> models;
  for (const std::string& name : arguments.bench.only) {
    if (name != "all") {
      models.push_back(arguments.workload(name));
      continue;
    }
    for (const Workload& workload : workloads())
      models.push_back(arguments.workload(workload.name));
  }
  return models;
}

SuiteOptions suite_options(const Arguments& arguments) {
  const BenchFlags& flags = arguments.bench;
  SuiteOptions options = flags.suite;
  options.bench.compile = arguments.run.compile;
  options.seed = arguments.run.seed.value_or(0);
  if (flags.capture) {
    options.modes = {Mode::Eager, Mode::Fused};
    if (*flags.capture) options.modes.push_back(Mode::Captured);
  }
  // Eager mode may not fit where the others do, so it never runs unasked.
  options.compare = flags.compare.value_or(std::ranges::count(options.modes, Mode::Eager) > 0);
  return options;
}

}  // namespace

void bench(const Arguments& arguments) {
  const BenchFlags& flags = arguments.bench;
  const Device device = arguments.run.start();
  warn_of_ignored_precisions(device, flags.suite.precisions);
  const std::vector<SuiteModel> models = models_of(arguments);
  std::vector<Output> outputs{{flags.step_times, {".csv", ".txt"}}};
  for (const std::string& file : flags.reports) {
    detail::check_report_file(file);
    outputs.push_back({file});
  }
  check_outputs(outputs, arguments);

  SuiteOptions options = suite_options(arguments);
  std::optional<Progress> progress;
  options.on_start = [&](const std::string& action) { progress.emplace(action); };
  std::vector<SuiteCase> cases;
  for (const SuiteModel& model : models) {
    const std::vector<SuiteCase> latest = run_suite(model, device, options);
    progress.reset();
    cases.insert(cases.end(), latest.begin(), latest.end());
    if (!arguments.json) continue;
    for (const SuiteCase& result : latest) fmt::print("{}\n", detail::json_line(result));
    std::fflush(stdout);
  }
  if (!arguments.json) fmt::print("{}", to_string(cases));
  for (const std::string& file : flags.reports) save_report(cases, file);
  if (!flags.step_times.empty()) save_step_times(cases, flags.step_times);

  if (const auto failed = std::ranges::count_if(cases, &SuiteCase::fails_its_check); failed > 0) {
    throw std::runtime_error(
        fmt::format("the accuracy check failed in {} of {} cases", failed, cases.size()));
  }
}

}  // namespace edgefuse::cli
