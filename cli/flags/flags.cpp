// Each command, and the flags that are its own.

#include "flags/flags.h"

#include <edgefuse/bench/workloads.h>

#include "commands.h"

namespace edgefuse::cli {
namespace {

void add_case_flags(CLI::App& app, Arguments& arguments) {
  add_data_flags(app, arguments.data);
  add_model_flags(app, arguments.model);
  add_run_flags(app, arguments.run);
}

void add_batch_flags(CLI::App& app, Arguments& arguments, const char* size_help) {
  using Store = BatchFlags::Store;
  app.add_option("--batch-size", arguments.batches.size, size_help)->check(range(1));
  const Choices<Store> stores{
      {"device", Store::Device}, {"pinned", Store::Pinned}, {"mapped", Store::Mapped}};
  add_choice(app, "--feature-store", arguments.batches.store, stores,
             "Where features lie: mapped is in their HDF5 file (default: device)");
  app.parse_complete_callback([&arguments] {
    arguments.data.options.map_features = arguments.batches.store == Store::Mapped;
  });
}

void add_overwrite_flag(CLI::App& app, Arguments& arguments) {
  app.add_flag("--overwrite", arguments.overwrite,
               "Replace a model that is in --out (default: keep it under a numbered name)");
}

void add_train_flags(CLI::App& app, Arguments& arguments) {
  TrainFlags& flags = arguments.train;
  app.add_option("--epochs", flags.epochs, "Run exactly so many; with --patience, at most so many")
      ->check(range(1));
  app.add_option("--patience", flags.patience,
                 "Stop after so many epochs without progress (default: 100, within 1000 epochs)")
      ->check(range(1));
  using enum Select;
  add_choice(app, "--select", flags.select,
             named({Loss, Accuracy, MacroF1, RocAuc, Mae, Hits, Mrr, LossAndAccuracy}),
             "The validation figure that picks the epoch to keep (default: loss; for links, "
             "roc-auc; on Planetoid, loss-and-accuracy)");
  app.add_option("--runs", flags.runs, "Train so many times, with seeds S, S+1, ...")
      ->check(range(1));
  app.add_option("--out", arguments.out, "A checkpoint of the last run, saved on Ctrl-C too")
      ->type_name("FILE.h5");
  add_overwrite_flag(app, arguments);
  app.add_option("--save-seconds", flags.save_seconds, "Between saves while training (default: 60)")
      ->check(range(0));
  app.add_option_function<std::string>(
         "--resume", [&flags](const std::string& file) { flags.resume = file; },
         "Go on from this checkpoint (default: --out), with its settings")
      ->expected(0, 1)
      ->type_name("[FILE.h5]");
  app.add_option("--history", flags.histories, "Each epoch's figures: .csv, or .svg for a plot")
      ->type_name("FILE");
  add_choice(app, "--schedule", flags.schedule,
             named({Decay::Constant, Decay::Step, Decay::Cosine, Decay::Plateau}),
             "How the learning rate falls (default: constant)");
  app.add_option("--warmup", flags.warmup, "Epochs over which it first rises")->check(range(0));
  app.add_option("--decay-every", flags.decay_every, "Epochs, for step and plateau (default: 50)")
      ->check(range(1));
  app.add_option("--decay-factor", flags.decay_factor, "For step and plateau (default: 0.5)")
      ->check(range(0, 1));
  app.add_option("--clip-norm", flags.clip_norm, "The longest that the gradients may be")
      ->check(range(0));
  app.add_option("--class-weights", flags.class_weights,
                 "balanced, a number for each class, or CLASS=NUMBER")
      ->delimiter(',')
      ->type_name("WEIGHT");
  app.add_option("--fanout", flags.fanout,
                 "Train on samples: in-edges of a node for each layer, or -1 for all")
      ->delimiter(',')
      ->check(range(-1));
  app.add_option("--folds", flags.folds, "Cross-validate: test on each of so many folds in turn")
      ->check(range(3))
      ->excludes("--out", "--resume");
  app.add_option("--hits-k", flags.hits_k, "With --task link, the K of Hits@K (default: 50)")
      ->check(range(1));
  app.add_option("--top-k", flags.top_k,
                 "With users and items, the K of recall and NDCG (default: 20)")
      ->check(range(1));
  add_batch_flags(
      app, arguments,
      "Graphs a step (default: 128); with --fanout, training nodes or pairs (default: 1024)");
  add_case_flags(app, arguments);
}

void add_trained_model_flags(CLI::App& app, TrainedFlags& flags, const char* kernels_help) {
  auto* checkpoint =
      app.add_option("--checkpoint", flags.checkpoint, "From train --out")->type_name("FILE.h5");
  auto* weights =
      app.add_option("--weights", flags.weights, "A PyG model's weights, or an exported model")
          ->type_name("FILE.safetensors")
          ->excludes(checkpoint);
  app.add_option("--rename", flags.renames, "Part of the weights' names, such as first=convs.0")
      ->type_name("OLD=NEW")
      ->needs(weights);
  app.add_option("--sample", flags.sample,
                 "Holds x, edge_index and PyG's output; any edge_weight or edge_attr")
      ->type_name("FILE.safetensors");
  app.add_option("--kernels", flags.kernels, kernels_help)->type_name("DIR");
}

constexpr const char* kUseKernels = "From export, to run on a CPU with no C++ compiler";

void add_predict_flags(CLI::App& app, Arguments& arguments) {
  TrainedFlags& flags = arguments.trained;
  add_trained_model_flags(app, flags, kUseKernels);
  app.get_option("--sample")->needs("--weights");
  app.add_option("--out", arguments.out,
                 "Ids, predictions and probabilities (default: standard output)")
      ->type_name("FILE.csv");
  app.add_option("--pairs", flags.pairs,
                 "For a link model: a table of pairs to score (default: the edges)")
      ->type_name("FILE");
  app.add_option("--top-k", flags.top_k,
                 "For a link model: each node's best new links, in the place of pairs")
      ->check(range(1))
      ->excludes("--pairs");
  app.add_option("--threshold", flags.threshold,
                 "Of two classes, the second's least probability (default: 0.5)")
      ->check(range(0, 1));
  app.add_flag("--with-labels", flags.with_labels, "Add each row's true label, and its split");
  app.add_option("--logits", flags.logits, "The model's outputs: .npy or .csv")->type_name("FILE");
  app.add_option("--embeddings", flags.embeddings, "The last layer's inputs: .npy or .csv")
      ->type_name("FILE");
  app.add_option("--attention", flags.attention, "For each layer, edge and head")
      ->type_name("FILE.csv");
  add_batch_flags(app, arguments, "Go layer by layer, so many nodes at a time, to spare memory");
  app.get_option("--batch-size")->excludes("--attention", "--kernels");
  app.get_option("--top-k")->excludes("--logits", "--threshold", "--with-labels");
  app.add_option("--inputs", flags.inputs,
                 "For any exported model: its tensors by name. --out gets its results")
      ->type_name("FILE.safetensors")
      ->needs("--weights", "--out")
      ->excludes("--pairs", "--top-k", "--threshold", "--with-labels", "--logits", "--embeddings",
                 "--attention", "--batch-size", "--sample");
  add_case_flags(app, arguments);
}

void add_export_flags(CLI::App& app, Arguments& arguments) {
  add_trained_model_flags(app, arguments.trained, "Gets the CPU's kernels, compiled ahead");
  app.add_option("--out", arguments.out, "The weights, under PyG's names")
      ->type_name("FILE.safetensors");
  app.get_option("--sample")->needs("--weights");
  add_overwrite_flag(app, arguments);
  app.add_flag("--edge-weights", arguments.trained.edge_weights, "Compile a GCN for weighted edges")
      ->needs("--weights");
  add_model_flags(app, arguments.model);
}

void add_verify_flags(CLI::App& app, Arguments& arguments) {
  TrainedFlags& flags = arguments.trained;
  add_trained_model_flags(app, flags, kUseKernels);
  app.add_option("--tolerance", flags.tolerance, "As a share of the largest output (default: 1e-4)")
      ->check(range(0));
  add_model_flags(app, arguments.model);
  add_run_flags(app, arguments.run);
}

bool describes_a_case(const CLI::Option& option) {
  const std::string ungrouped = CLI::OptionDefaults().get_group();  // Its name varies by version.
  return option.get_group() != ungrouped && option.get_name() != "--data-dir";
}

// A workload fixes its data and model, so the flags for those would be ignored beside one.
void add_workload_or_case_flags(CLI::App& app, Arguments& arguments, CLI::Option* workload) {
  auto* graphs = app.add_option("--graphs", arguments.graphs_dir, "Holds the workloads' .npz files")
                     ->type_name("DIR");
  add_data_flags(app, arguments.data);
  add_model_flags(app, arguments.model);
  graphs->excludes("--dataset", "--edges");
  for (CLI::Option* option : app.get_options()) {
    if (describes_a_case(*option)) option->excludes(workload);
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

  app.get_option("--dataset")
      ->description("Time the model below on this data, instead of workloads");
  app.parse_complete_callback([&app, options = app.get_options()] {
    if (app.count("--dataset") + app.count("--edges") > 0) return;
    for (const CLI::Option* option : options) {
      if (option->count() > 0 && describes_a_case(*option))
        fail("{} needs --dataset or --edges", option->get_name());
    }
  });
  add_run_flags(app, arguments.run, suite);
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
  add_run_flags(app, arguments.run);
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
    return *command.callback([&arguments, &command, run] {
      for (const CLI::Option* option : command.parse_order())
        arguments.given.insert(option->get_name());
      run(arguments);
    });
  };

  auto& demo_app = add_command("demo", demo, "Train GAT on Cora; time it eager and compiled");
  add_data_dir(demo_app, arguments.data);
  add_device_flags(demo_app, arguments.run);

  add_data_flags(add_command("info", info, "Count a data set's nodes and edges"), arguments.data);

  auto& download_app = add_command("download", download, "Fetch a data set ahead of its use");
  download_app.add_option("NAME", arguments.data.dataset, "cora, citeseer or pubmed")->required();
  add_data_dir(download_app, arguments.data);

  add_train_flags(
      add_command("train", train, "Train a model of nodes, graphs or links, and test it"),
      arguments);
  add_predict_flags(
      add_command("predict", predict_nodes, "Run a checkpoint or PyG's weights on a graph"),
      arguments);
  auto& convert_app = add_command("convert", convert, "Write any data set as HDF5");
  convert_app.add_option("--out", arguments.out, "The file to write")
      ->type_name("FILE.h5")
      ->required();
  add_data_flags(convert_app, arguments.data);
  add_export_flags(add_command("export", export_model, "Write a model's weights, or its kernels"),
                   arguments);
  add_verify_flags(
      add_command("verify", verify, "Compare a model's outputs with a sample from PyG"), arguments);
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
