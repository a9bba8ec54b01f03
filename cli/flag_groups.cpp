#include "flags.h"

namespace edgefuse::cli {
namespace {

constexpr int kMostThreads = 4096;

void add_table_flags(CLI::App& app, DataFlags& data) {
  app.option_defaults()->group(
      "Tables (a column is a name in any letter case, or a number from 1)");
  TableOptions& columns = data.options.columns;
  const auto add_column = [&](const char* flag, auto& target, const char* help) {
    return app.add_option(flag, target, help)->type_name("COLUMN");
  };
  add_column("--label", columns.label,
             "What to predict (default: label, class, target or y); beside an array, a file")
      ->delimiter(',');
  add_column("--id", columns.id, "Of the nodes (default: id, else the first), or none");
  add_column("--source", columns.source,
             "Of the edges (default: source, src or from, else the first)");
  add_column("--target", columns.target,
             "Of the edges (default: target, dst or to, else the second)");
  add_column("--weight", columns.weight,
             "Of the edges (default: weight; with no header, the third), or none");
  add_column("--split", columns.split, "Holds train, val or test (default: split), or none");
  add_column("--features", columns.features, "Of the nodes (default: all others), or none")
      ->delimiter(',');
  add_column("--edge-features", columns.edge_features, "The same for edges")->delimiter(',');
  add_column("--ignore", columns.ignore, "To leave out, of either table")->delimiter(',');
  add_column("--categorical", columns.categorical, "Categories, though numbers or rarely repeated")
      ->delimiter(',');
  add_choice(app, "--node-header", columns.node_header, on_or_off(),
             "Whether it has one (default: as it looks)");
  add_choice(app, "--edge-header", columns.edge_header, on_or_off(), "The same for edges");
  add_choice(app, "--decimal", columns.decimal, Choices<char>{{"point", '.'}, {"comma", ','}},
             "Where the file leaves open what 1,234 is");
  add_choice(app, "--scale-features", data.scale_features, on_or_off(),
             "Standardise columns that leave [-1, 1] (default: on, but off with --weights)");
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
void add_run_flags_for(CLI::App& app, RunFlags& run, Modes& mode, Precisions& precision,
                       Prune& prune) {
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

}  // namespace

void add_data_dir(CLI::App& app, DataFlags& data) {
  app.add_option("--data-dir", data.options.data_dir,
                 "Holds the Planetoid files (default: $EDGEFUSE_DATA)")
      ->type_name("DIR");
}

void add_data_flags(CLI::App& app, DataFlags& data) {
  app.option_defaults()->group("Data");
  const auto add_path = [&](const char* flag, std::string& target, const char* type,
                            const char* help) {
    return app.add_option(flag, target, help)->type_name(type)->check([](const std::string& text) {
      return text.empty() ? "the name is empty" : "";
    });
  };
  auto* dataset =
      add_path("--dataset", data.dataset, "NAME|FILE",
               "cora (default), citeseer, pubmed, generated; .npz, .h5, .mtx, or a folder");
  auto* nodes = add_path("--nodes", data.nodes, "FILE",
                         "A table of nodes, or their features as .npy or .mtx");
  nodes->needs(
      add_path("--edges", data.edges, "FILE", "A table of edges, .npy or .mtx")->excludes(dataset));
  add_data_dir(app, data);
  LoadOptions& options = data.options;
  add_choice(app, "--normalize-features", options.normalize_features, on_or_off(),
             "Scale rows to sum to 1 (default: on for names, off for files)");
  app.add_flag("--undirected", options.undirected, "Add the reverse of each edge that lacks one");
  add_choice(app, "--task", options.task,
             named({Task::Classification, Task::MultiLabel, Task::Regression, Task::Link}),
             "What the labels mean (default: as they look); link predicts edges");
  app.add_option("--split-shares", data.split,
                 "Train, val and test, for data with no split (default: 0.6,0.2,0.2; of links, "
                 "0.85,0.05,0.1)")
      ->expected(3)
      ->delimiter(',')
      ->check(range(0, 1));
  app.add_option("--split-seed", data.split_seed, "Of that split (default: --seed)")
      ->check(range(0));
  add_table_flags(app, data);
}

void add_model_flags(CLI::App& app, ModelFlags& model) {
  app.option_defaults()->group("Model (defaults are each paper's)");
  add_choice(app, "--model", model.architecture,
             named({Architecture::GAT, Architecture::GCN, Architecture::GATv2,
                    Architecture::Transformer, Architecture::SAGE, Architecture::GIN,
                    Architecture::GINE, Architecture::APPNP, Architecture::SGC, Architecture::MLP}),
             "The layers (default: gat)");
  app.add_option("--layers", model.layers, "Number of layers")->check(range(1));
  app.add_option("--hidden", model.hidden, "Hidden channels, for each head")->check(range(1));
  app.add_option("--heads", model.heads, "Heads of hidden layers, concatenated")->check(range(1));
  app.add_option("--out-heads", model.out_heads, "Heads of the last layer, averaged")
      ->check(range(1));
  app.add_option("--dropout", model.dropout, "On layer inputs and attention weights")
      ->check(range(0, 1));
  app.add_flag("--activate-output", model.activate_output, "Activate the last layer too");
  add_choice(app, "--activation", model.activation,
             named({Activation::ReLU, Activation::ELU, Activation::LeakyReLU, Activation::Tanh,
                    Activation::Sigmoid, Activation::GELU, Activation::SiLU}),
             "Between layers (default: elu with attention, else relu)");
  app.add_option("--hops", model.hops, "Of appnp (default: 10) and sgc (default: --layers)")
      ->check(range(0));
  app.add_option("--alpha", model.alpha, "The share of appnp's input in each hop (default: 0.1)")
      ->check(range(0, 1));
  add_choice(app, "--pooling", model.pooling,
             named({Aggregation::Sum, Aggregation::Mean, Aggregation::Max}),
             "For labels on whole graphs (default: sum)");
  app.add_option("--embedding", model.embedding,
                 "With --task link, the outputs for a node (default: 64)")
      ->check(range(1));
  app.add_option("--lr", model.lr, "The learning rate")->check(range(0));
  app.add_option("--weight-decay", model.weight_decay, "An L2 penalty, or AdamW's decay")
      ->check(range(0));
  add_choice(app, "--optimizer", model.adamw, Choices<bool>{{"adam", false}, {"adamw", true}},
             "How weights decay (default: adam)");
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

void add_run_flags(CLI::App& app, RunFlags& run) {
  add_run_flags_for(app, run, run.compile.mode, run.precision, run.compile.prune);
}

void add_run_flags(CLI::App& app, RunFlags& run, SuiteOptions& suite) {
  add_run_flags_for(app, run, suite.modes, suite.precisions, suite.prune);
}

}  // namespace edgefuse::cli
