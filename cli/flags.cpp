// The only file that includes CLI11, which is slow to compile.

#include <algorithm>
#include <cmath>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/profile/workloads.h>

#include "commands.h"

namespace edgefuse::cli {
namespace {

constexpr int kMostThreads = 4096;

using Words = std::vector<std::string>;

/// Accepts numbers from `least` to `most`. By default that stays within 64 bits, where CLI11 would
/// clamp an integer without a word.
CLI::Validator range(double least, double most = 1e18) {
  const auto check = [=](const std::string& text) -> std::string {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || std::isnan(value)) return "'" + text + "' is not a number";
    if (value < least) return fmt::format("must be at least {}, not {}", least, text);
    if (value > most) return fmt::format("must be at most {}, not {}", most, text);
    return {};
  };
  return {check, ""};
}

template <class T>
Words names_of(const Choices<T>& choices) {
  Words names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return names;
}

/// Adds a flag that takes words in any letter case: one if `target` is a value, or several if it is
/// a vector. `parse` gives each one's meaning.
template <class Target, class T, class Parse>
CLI::Option* add_words(CLI::App& app, const std::string& flag, Target& target,
                       const Choices<T>& shown, const std::string& help, const Parse& parse) {
  const auto meaning_of = [parse](const std::string& word) {
    return parse(CLI::ignore_case(word));
  };
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<Target, std::vector<T>>) {
    const auto store = [&target, meaning_of](const Words& words) {
      target.clear();
      std::ranges::transform(words, std::back_inserter(target), meaning_of);
    };
    option = app.add_option_function<Words>(flag, store, help);
  } else {
    const auto store = [&target, meaning_of](const std::string& word) {
      target = meaning_of(word);
    };
    option = app.add_option_function<std::string>(flag, store, help);
  }
  return option->type_name(fmt::format("{}", fmt::join(names_of(shown), "|")));
}

/// The same for the words of `choices`.
template <class Target, class T>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const Choices<T>& choices, const std::string& help) {
  return add_words(app, flag, target, choices, help, [=](const std::string& word) {
    for (const auto& [name, meaning] : choices) {
      if (name == word) return meaning;
    }
    fail("{}: '{}' is not known: choose from {}", flag, word, fmt::join(names_of(choices), ", "));
  });
}

Choices<bool> on_or_off() { return {{"on", true}, {"off", false}}; }

void add_data_dir(CLI::App& app, DataFlags& data) {
  app.add_option("--data-dir", data.data_dir, "Holds the Planetoid files (default: $EDGEFUSE_DATA)")
      ->type_name("DIR");
}

void add_data_flags(CLI::App& app, DataFlags& data) {
  app.option_defaults()->group("Data");
  app.add_option("--dataset", data.dataset,
                 "cora (default), citeseer, pubmed, generated, or an .npz file")
      ->type_name("NAME|FILE")
      ->check([](const std::string& text) { return text.empty() ? "the name is empty" : ""; });
  add_data_dir(app, data);
  add_choice(app, "--normalize-features", data.normalize_features, on_or_off(),
             "Scale rows to sum to 1 (default: on for names, off for files)");
  app.add_flag("--undirected", data.undirected, "Add the reverse of each edge that lacks one");
}

void add_model_flags(CLI::App& app, ModelFlags& model) {
  app.option_defaults()->group("Model (defaults are the GAT or GCN paper's)");
  add_choice(app, "--model", model.architecture, architectures(), "The layers (default: gat)");
  app.add_option("--layers", model.layers, "Number of layers")->check(range(1));
  app.add_option("--hidden", model.hidden, "Hidden channels, for each head")->check(range(1));
  app.add_option("--heads", model.heads, "Heads of hidden layers, concatenated")->check(range(1));
  app.add_option("--out-heads", model.out_heads, "Heads of the last layer, averaged")
      ->check(range(1));
  app.add_option("--dropout", model.dropout, "On layer inputs and attention weights")
      ->check(range(0, 1));
  app.add_flag("--activate-output", model.activate_output, "Activate the last layer too");
  app.add_option("--lr", model.lr, "Adam's learning rate")->check(range(0));
  app.add_option("--weight-decay", model.weight_decay, "Adam's L2 penalty")->check(range(0));
}

void add_device_flags(CLI::App& app, RunFlags& run) {
  app.option_defaults()->group("Run");
  const Choices<DeviceChoice> devices{
      {"auto", DeviceChoice::Auto}, {"cpu", DeviceChoice::Cpu}, {"cuda", DeviceChoice::Cuda}};
  add_choice(app, "--device", run.device, devices, "Where to run (default: auto)");
  app.add_option("--threads", run.threads, "CPU threads; results do not depend on it")
      ->check(range(1, kMostThreads));
  app.add_option("--seed", run.seed, "For weights and dropout (default: 0)")->check(range(0));
}

void add_compiler_controls(CLI::App& app, RunFlags& run) {
  CompileOptions& options = run.compile;
  app.option_defaults()->group("Compiler");
  app.add_option("--opt-level", options.opt_level,
                 "0 no fusion, 1 basic, 2 algebra, 3 stitching (default)")
      ->check(range(0, 3));
  const Choices<Dynamic> dynamics{
      {"auto", Dynamic::Auto}, {"on", Dynamic::On}, {"off", Dynamic::Off}};
  add_choice(app, "--dynamic", options.dynamic, dynamics,
             "Whether kernels take any graph size (default: auto)");
  const Choices<CompileBackend> backends{{"generated", CompileBackend::Generated},
                                         {"replay", CompileBackend::Replay}};
  add_choice(app, "--backend", options.backend, backends,
             "replay runs the trace with eager kernels");
  app.add_option("--unfused", options.unfused, "Submodules to leave unfused, such as convs.0")
      ->type_name("NAME");
  app.add_flag("--fullgraph", options.fullgraph, "Make the compiler's warnings errors");
  app.add_flag("--disable", options.disable, "Do not compile, whatever the mode");
  app.add_option("--dump", options.dump, "Gets the IR, kernel sources and Graphviz pictures")
      ->type_name("DIR");
  app.add_flag("--clear-cache", run.clear_cache, "First delete the kernels kept on disk");
}

/// The last three are values, or vectors for a command that tries several of each.
template <class Modes, class Precisions, class Prune>
void add_run_flags(CLI::App& app, RunFlags& run, Modes& mode, Precisions& precision, Prune& prune) {
  constexpr bool kSeveral = !std::is_same_v<Modes, Mode>;
  add_device_flags(app, run);
  add_words(
      app, "--mode", mode,
      named({Mode::Eager, Mode::Fused, Mode::Captured, Mode::Autotuned, Mode::AutotunedFused}),
      fmt::format("Op by op, fused kernels, one CUDA graph, or that with timed schedules "
                  "(default: {}); torch.compile's names work too",
                  kSeveral ? "the first four" : "captured"),
      mode_named);
  add_choice(app, "--precision", precision,
             named({Precision::Fp32, Precision::Tf32, Precision::Bf16}),
             "Of products and wide temporaries on the GPU (default: fp32)");
  add_choice(app, "--prune", prune, on_or_off(),
             fmt::format("Compute only the rows that results depend on (default: {})",
                         kSeveral ? "both" : "on"));
  const Choices<SparseFeatures> sparse{
      {"auto", SparseFeatures::Auto}, {"on", SparseFeatures::On}, {"off", SparseFeatures::Off}};
  add_choice(app, "--sparse-features", run.compile.sparse_features, sparse,
             "Skip the zeros of constant features (default: auto, where that is faster)");
  add_compiler_controls(app, run);
}

void add_case_flags(CLI::App& app, Arguments& arguments) {
  RunFlags& run = arguments.run;
  add_data_flags(app, arguments.data);
  add_model_flags(app, arguments.model);
  add_run_flags(app, run, run.compile.mode, run.precision, run.compile.prune);
}

void add_train_flags(CLI::App& app, Arguments& arguments) {
  TrainFlags& flags = arguments.train;
  app.add_option("--epochs", flags.epochs, "Run exactly so many; with --patience, at most so many")
      ->check(range(1));
  app.add_option("--patience", flags.patience,
                 "Stop after so many epochs without progress (default: 100, within 1000 epochs)")
      ->check(range(1));
  app.add_option("--runs", flags.runs, "Train so many times, with seeds S, S+1, ...")
      ->check(range(1));
  add_case_flags(app, arguments);
}

// A workload fixes its data and model, so the flags for those would be ignored beside one.
void add_workload_or_case_flags(CLI::App& app, Arguments& arguments, CLI::Option* workload) {
  auto* graphs = app.add_option("--graphs", arguments.graphs_dir, "Holds the workloads' .npz files")
                     ->type_name("DIR");
  add_data_flags(app, arguments.data);
  add_model_flags(app, arguments.model);
  app.get_option("--dataset")->excludes(graphs);
  for (CLI::Option* option : app.get_options()) {
    if (option->get_group() != "Options" && option->get_name() != "--data-dir")
      option->excludes(workload);
  }
  Words names;
  for (const Workload& known : workloads()) names.push_back(known.name);
  app.footer(fmt::format("Workloads:\n  {}", fmt::join(names, "\n  ")));
}

void add_inference_flag(CLI::App& app, bool& inference) {
  app.add_flag("--inference", inference, "Make an epoch one evaluation pass over all nodes");
}

void add_bench_flags(CLI::App& app, Arguments& arguments) {
  BenchFlags& flags = arguments.bench;
  SuiteOptions& suite = flags.suite;
  auto* only =
      app.add_option("--only", flags.only, "Workloads, or all (default: the first three below)")
          ->type_name("WORKLOAD");
  auto* seconds =
      app.add_option("--seconds", suite.bench.seconds, "Time spent on each case (default: 1)")
          ->check(range(0));
  app.add_option("--iterations", suite.bench.iterations, "Time exactly so many epochs instead")
      ->check(range(1))
      ->excludes(seconds);
  add_inference_flag(app, suite.bench.inference);
  auto* capture = add_choice(app, "--capture", flags.capture, on_or_off(),
                             "Run eager and fused mode, with or without captured");
  add_choice(app, "--cache", suite.cache,
             Choices<KernelCache>{{"cold", KernelCache::Cold}, {"warm", KernelCache::Warm}},
             "Compile with no kernel on disk, or with all (default: as found)");
  add_choice(app, "--compare", flags.compare, on_or_off(),
             "Check against eager mode, and time kernels (default: on, unless --mode omits eager)");
  app.add_option("--rtol", suite.rtol, "Of the check (default: 1e-4; tf32 1e-2; bf16 5e-2)")
      ->check(range(0));
  app.add_option("--atol", suite.atol, "Of the check (default: 1e-7)")->check(range(0));
  app.add_option("--out", flags.reports, "Reports: .json, .csv, .xlsx or .html")->type_name("FILE");
  app.add_option("--step-times", flags.step_times, "CSV of every timed epoch")->type_name("FILE");
  add_workload_or_case_flags(app, arguments, only);

  auto* dataset = app.get_option("--dataset");
  dataset->description("Time the model below on this data, instead of workloads");
  for (CLI::Option* option : app.get_options()) {
    const bool describes_case = option->get_group() != "Options";
    if (describes_case && option != dataset && option->get_name() != "--data-dir") {
      option->needs(dataset);
    }
  }
  add_run_flags(app, arguments.run, suite.modes, suite.precisions, suite.prune);
  capture->excludes("--mode");
}

void add_profile_flags(CLI::App& app, Arguments& arguments) {
  ProfileFlags& flags = arguments.profile;
  auto* only = app.add_option("--only", flags.workload, "A workload, instead of data and a model")
                   ->type_name("WORKLOAD");
  app.add_option("--steps", flags.steps, "Epochs to record (default: 10)")->check(range(1));
  add_inference_flag(app, flags.inference);
  const Choices<GroupBy> groups{
      {"op", GroupBy::Op}, {"shape", GroupBy::Shapes}, {"module", GroupBy::Module}};
  add_choice(app, "--group-by", flags.table.group_by, groups,
             "What a row stands for (default: shape)");
  const Choices<SortBy> orders{
      {"time", SortBy::Time},   {"cpu", SortBy::CpuTime},   {"total-cpu", SortBy::TotalCpuTime},
      {"calls", SortBy::Calls}, {"memory", SortBy::Memory}, {"name", SortBy::Name}};
  add_choice(app, "--sort-by", flags.table.sort_by, orders,
             "The order of the rows (default: time)");
  app.add_option("--rows", flags.table.rows, "The most to print, or 0 for all (default: 20)")
      ->check(range(0));
  app.add_option("--trace", flags.trace, "A Chrome trace, for Perfetto")->type_name("FILE");
  app.add_option("--tensorboard", flags.tensorboard, "Gets a trace for TensorBoard")
      ->type_name("DIR");
  app.add_option("--stacks", flags.stacks, "Folded stacks, for flame graphs")->type_name("FILE");
  app.add_flag("--nvtx", flags.nvtx, "Only mark NVTX ranges, to run under Nsight")
      ->excludes("--trace", "--tensorboard", "--stacks");
  add_workload_or_case_flags(app, arguments, only);
  RunFlags& run = arguments.run;
  add_run_flags(app, run, run.compile.mode, run.precision, run.compile.prune);
}

}  // namespace

void run_command_line(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Trains graph neural networks as a few fused kernels.", "edgefuse");
  app.set_version_flag("--version", "edgefuse " EDGEFUSE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.footer("Run `edgefuse COMMAND --help` for a command's flags.");

  const auto add_command = [&](const char* name, auto* run, const char* help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->group("Commands")->footer("");
    if (run != demo) command.add_flag("--json", arguments.json, "Print one JSON object a line");
    return *command.callback([&arguments, run] { run(arguments); });
  };

  auto& demo_app = add_command("demo", demo, "Train GAT on Cora; time it eager and compiled");
  add_data_dir(demo_app, arguments.data);
  add_device_flags(demo_app, arguments.run);

  add_data_flags(add_command("info", info, "Count a data set's nodes and edges"), arguments.data);

  auto& download_app = add_command("download", download, "Fetch a data set ahead of its use");
  download_app.add_option("NAME", arguments.data.dataset, "cora, citeseer or pubmed")->required();
  add_data_dir(download_app, arguments.data);

  add_train_flags(add_command("train", train, "Train a node classifier and test it"), arguments);
  add_bench_flags(
      add_command("bench", bench, "Time one epoch in each mode, and check it against eager"),
      arguments);
  add_profile_flags(add_command("profile", profile, "Show where an epoch's time goes"), arguments);

  add_case_flags(add_command("explain", explain, "Show the kernels of one training step"),
                 arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return;
  } catch (const CLI::ParseError& error) {
    fail("{}\nRun with --help to see what is accepted.", error.what());
  }
  if (app.get_subcommands().empty()) fail("name a command.\n\n{}", app.help());
}

}  // namespace edgefuse::cli
