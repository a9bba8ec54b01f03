#include "flags/flags.h"

namespace edgefuse::cli {
namespace {

constexpr int kMostThreads = 4096;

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

void add_model_flags(CLI::App& app, ModelFlags& model) {
  app.option_defaults()->group("Model (defaults are each paper's)");
  add_choice(
      app, "--model", model.architecture,
      named({Architecture::GAT, Architecture::GCN, Architecture::GATv2, Architecture::Transformer,
             Architecture::SAGE, Architecture::GIN, Architecture::GINE, Architecture::APPNP,
             Architecture::SGC, Architecture::MLP, Architecture::LightGCN}),
      "The layers (default: gat; on typed tables, transformer; to recommend, lightgcn)");
  app.add_option("--layers", model.layers, "Number of layers")->check(range(1));
  app.add_option("--hidden", model.hidden, "Hidden channels, for each head")->check(range(1));
  app.add_option("--heads", model.heads, "Heads of hidden layers, concatenated")->check(range(1));
  app.add_option("--out-heads", model.out_heads, "Heads of the last layer, averaged")
      ->check(range(1));
  app.add_option("--dropout", model.dropout, "Between layers, and on attention weights")
      ->check(range(0, 1));
  app.add_option("--input-dropout", model.input_dropout,
                 "On the features (default: --dropout, but 0 if a node has few)")
      ->check(range(0, 1));
  add_choice(app, "--aggr", model.aggr,
             named({Aggregation::Mean, Aggregation::Sum, Aggregation::Max, Aggregation::Min}),
             "Of sage (default: mean)");
  add_choice(app, "--add-self-loops", model.add_self_loops, on_or_off(),
             "Of gat, gatv2 and gcn (default: on; for gcn, as --normalize)");
  add_choice(app, "--normalize", model.normalize, on_or_off(),
             "By degrees in gcn (default: on); to unit rows in sage (default: off)");
  app.add_option("--negative-slope", model.negative_slope, "Of gat and gatv2 (default: 0.2)")
      ->check(range(0));
  add_choice(app, "--norm", model.norm,
             named({Norm::None, Norm::Batch, Norm::Layer, Norm::Graph, Norm::Instance, Norm::Pair}),
             "Between the layers (default: none)");
  add_choice(app, "--jk", model.jk, named({Jump::Last, Jump::Cat, Jump::Max, Jump::LSTM}),
             "Join the layers' outputs, and end in a linear layer");
  app.add_flag("--residual", model.residual, "Add each layer's input to its output");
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
