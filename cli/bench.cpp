#include <cmath>
#include <cstdio>
#include <functional>
#include <new>

#include <fmt/format.h>

#include <edgefuse/core/error.h>
#include <edgefuse/core/random.h>
#include <edgefuse/profile/bench.h>
#include <edgefuse/profile/workloads.h>

#include "commands.h"
#include "json.h"
#include "progress.h"

namespace edgefuse::cli {
namespace {

constexpr double kMebibyte = 1 << 20;

/// One line of the results.
struct Case {
  std::string workload;
  std::string graph;
  Mode mode;
  Precision precision;
  bool prune;  ///< Whether the compiler was allowed to.
  EpochCost cost;
  std::string error;  ///< Why there is no cost, if there is none.
};

double rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

void print_as_json(const Case& result, Device device) {
  JsonFields fields{{"workload", result.workload},
                    {"graph", result.graph},
                    {"mode", name_of(result.mode, modes())},
                    {"precision", name_of(result.precision, precisions())},
                    {"prune", result.prune},
                    {"pruned", result.cost.pruned},
                    {"sparse_features", result.cost.sparse_features}};
  const EpochCost& cost = result.cost;
  if (result.error.empty()) {
    fields.insert(fields.end(),
                  {{"epoch_ms", rounded(cost.epoch_ms, 4)},
                   {"setup_s", rounded(cost.setup_seconds, 3)},
                   {"compile_s", rounded(cost.compile_seconds, 3)},
                   {"peak_mib", rounded(static_cast<double>(cost.peak_bytes) / kMebibyte, 2)},
                   {"kernels", cost.kernels},
                   {"graph_launches", cost.graph_launches},
                   {"epochs_timed", cost.epochs_timed}});
  } else {
    fields.emplace_back("error", result.error);
  }
  fields.emplace_back("hardware", device.description());
  print_json(fields);
}

void print_table_header(Device device) {
  fmt::print("{}\n{:<17}{:<18}{:<10}{:<10}{:<7}{:<7}{:>10}{:>10}{:>10}{:>9}{:>16}\n",
             device.description(), "workload", "graph", "mode", "precision", "pruned", "sparse",
             "epoch ms", "set-up s", "peak MiB", "kernels", "graph launches");
}

void print_as_row(const Case& result) {
  fmt::print("{:<16} {:<17} {:<9} {:<10}", result.workload, result.graph,
             name_of(result.mode, modes()), name_of(result.precision, precisions()));
  const EpochCost& cost = result.cost;
  if (result.error.empty()) {
    fmt::print("{:<7}{:<7}", cost.pruned ? "yes" : "no", cost.sparse_features ? "yes" : "no");
    fmt::print("{:>10.3f}{:>10.2f}{:>10.0f}{:>9}{:>16}\n", cost.epoch_ms, cost.setup_seconds,
               static_cast<double>(cost.peak_bytes) / kMebibyte, cost.kernels, cost.graph_launches);
  } else {
    fmt::print("{}\n", result.error);
  }
  std::fflush(stdout);
}

/// Runs `action`. Returns the error if memory ran out, else nothing.
std::string memory_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const OutOfMemory& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory on the host";
  }
  return {};
}

/// The settings of each line that a workload gets.
std::vector<RunFlags> runs_of(const Arguments& arguments) {
  std::vector<RunFlags> runs;
  for (const Precision precision : arguments.bench.precisions) {
    for (const Mode mode : arguments.bench.modes) {
      RunFlags run = arguments.run;
      run.precision = precision;
      run.compile.mode = mode;
      const bool compiles = run.mode() != Mode::Eager;
      for (const bool prune : compiles ? arguments.bench.prune : std::vector{false}) {
        run.compile.prune = prune;
        runs.push_back(run);
      }
    }
  }
  return runs;
}

void bench_workload(const Workload& workload, const std::function<Dataset()>& load, Device device,
                    const Arguments& arguments) {
  Dataset data{.name = workload.graph};
  const std::string load_error = memory_error_of([&] { data = load(); });
  for (const RunFlags& run : runs_of(arguments)) {
    Case result{workload.name,     data.name, run.mode(), run.precision,
                run.compile.prune, {},        load_error};
    const auto measure = [&] {
      const Progress progress(
          fmt::format("timing {}, {}", workload.name, name_of(run.mode(), modes())));
      set_precision(run.precision);
      manual_seed(run.seed);
      result.cost = bench_epoch(workload.recipe, data.to(device),
                                {.compile = run.compile, .seconds = arguments.bench.seconds});
    };
    if (load_error.empty()) result.error = memory_error_of(measure);
    if (arguments.json) {
      print_as_json(result, device);
    } else {
      print_as_row(result);
    }
  }
}

void bench_own_data(Device device, const Arguments& arguments) {
  const Dataset data = arguments.data.load();
  const std::string model = name_of(arguments.model.architecture, architectures());
  const Workload workload{data.name + "-" + model, data.name, arguments.model.recipe(data)};
  if (!arguments.json) print_table_header(device);
  bench_workload(workload, [&] { return Dataset(data); }, device, arguments);
}

void bench_named_workloads(Device device, const Arguments& arguments) {
  // All are looked up first, so that a wrong name is refused before minutes of timing.
  std::vector<Workload> chosen;
  chosen.reserve(arguments.bench.only.size());
  for (const std::string& name : arguments.bench.only) chosen.push_back(find_workload(name));
  const WorkloadSources sources{arguments.bench.graphs_dir, arguments.data.data_dir};
  if (!arguments.json) print_table_header(device);
  for (const Workload& workload : chosen) {
    bench_workload(
        workload, [&] { return load_workload_data(workload, sources); }, device, arguments);
  }
}

}  // namespace

void bench(const Arguments& arguments) {
  const Device device = arguments.run.start();
  warn_of_ignored_precisions(device, arguments.bench.precisions);
  if (arguments.data.dataset.empty()) {
    bench_named_workloads(device, arguments);
  } else {
    bench_own_data(device, arguments);
  }
}

}  // namespace edgefuse::cli
