#include <optional>
#include <vector>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/core/random.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/scoring/labels.h>

#include "commands.h"
#include "progress.h"
#include "seeds.h"
#include "signals.h"
#include "train_report.h"

namespace edgefuse::cli {
namespace {

/// All that decides a run, but its data.
struct Plan {
  Recipe recipe;
  FitOptions fit;
  int64_t seed = 0;
};

template <class Number>
std::vector<Number> list_setting(const Settings& settings, const std::string& name) {
  std::vector<Number> list;
  if (!settings.contains(name)) return list;
  for (const std::string_view item : detail::split(settings.at(name), ",")) {
    if (!item.empty())
      list.push_back(
          static_cast<Number>(detail::number_setting({{name, std::string(item)}}, name)));
  }
  return list;
}

/// Under mpirun, one process speaks for all.
bool speaks(const FitOptions& options) {
  return options.job == nullptr || options.job->rank() == 0;
}

bool is_alone(const FitOptions& options) {
  return options.job == nullptr || options.job->size() == 1;
}

Plan plan_of(const Checkpoint& saved) {
  const Settings& settings = saved.settings;
  const auto number = [&](const char* name) { return detail::number_setting(settings, name); };
  const auto integer = [&](const char* name) { return detail::integer_setting(settings, name); };
  const std::unique_ptr<ConvStack> model = saved.model();
  Plan plan{
      .recipe = {model->architecture(),
                 model->options(),
                 {number("lr"), number("beta1"), number("beta2"), number("eps"),
                  number("weight_decay"), detail::text_setting(settings, "optimizer") == "AdamW"},
                 model->out_channels()},
      .fit = {.max_epochs = integer("epochs"),
              .patience = integer("patience"),
              .schedule = {detail::enum_setting(settings, "schedule", Decay::Plateau),
                           integer("warmup"), integer("decay_every"), number("decay_factor")},
              .clip_norm = number("clip_norm")},
      .seed = settings.contains("seed") ? integer("seed") : 0};
  plan.fit.class_weights = list_setting<double>(settings, "class_weights");
  plan.fit.fanout = list_setting<int64_t>(settings, "fanout");
  if (settings.contains("hits_k")) plan.fit.hits_k = integer("hits_k");
  if (settings.contains("batch_size")) plan.fit.batch_size = integer("batch_size");
  return plan;
}

// fit() would put a format 1 run's own back.
void check_keeps_input_dropout(const Checkpoint& saved, const ModelFlags& flags) {
  if (!flags.input_dropout) return;
  const double own = detail::number_setting(saved.settings, "input_dropout");
  if (*flags.input_dropout != own)
    fail("cannot resume with --input-dropout {}: the checkpoint was trained with {}",
         *flags.input_dropout, own);
}

Dataset data_of(const Checkpoint& saved, const Arguments& arguments) {
  LoadOptions usual = saved.preprocessing;
  if (saved.task == Task::Link) usual.task = Task::Link;
  Dataset data = arguments.data.load_to_train(usual);
  if (data.train.numel() == 0)
    fail("cannot resume: the labels or split differ from those that the checkpoint was trained on");
  return data;
}

void check_files(const Arguments& arguments, const std::string& checkpoint,
                 const std::string& resume, const std::optional<Checkpoint>& saved) {
  std::vector<Output> outputs{{.file = checkpoint, .is_checkpoint = true}};
  std::vector<std::filesystem::path> inputs;
  if (saved) {
    const std::vector<std::string>& label = saved->preprocessing.columns.label;
    inputs.assign(label.begin(), label.end());  // It may be a file.
  }
  if (std::error_code ignored; !std::filesystem::equivalent(resume, checkpoint, ignored)) {
    outputs = {{checkpoint,
                {".h5", ".hdf5"},
                "`edgefuse export` makes safetensors of a checkpoint",
                true}};
    inputs.emplace_back(resume);
  }
  for (const std::string& file : arguments.train.histories)
    outputs.push_back({file, {".csv", ".txt", ".svg"}});
  check_outputs(outputs, arguments, inputs);
}

Plan first_plan(const Dataset& data, const Arguments& arguments) {
  constexpr int64_t kGraphsABatch = 128;
  Plan plan{arguments.model.recipe(data)};
  if (data.labels_graphs()) plan.fit.batch_size = kGraphsABatch;
  return plan;
}

void warn_of_unread_edge_data(const Dataset& data, Architecture architecture) {
  if (detail::reads_edge_features(architecture) || architecture == Architecture::MLP) return;
  const std::optional<Encoding>& encoding = data.preprocessing.encoding;
  const bool is_only_the_weight =
      encoding && encoding->edges.size() == 1 && encoding->edges.front().name == encoding->weight;
  if (data.edge_attr.defined() && !is_only_the_weight)
    detail::warn(
        fmt::format("{} does not read the edges' features; gat, gatv2, transformer and gine do",
                    to_string(architecture)));
  if (data.edge_weight.defined() && !detail::reads_edge_weights(architecture))
    detail::warn(fmt::format("{} does not read the edges' weights", to_string(architecture)));
}

std::string status_of(int64_t seed, const EpochStats& stats) {
  return fmt::format("seed {}: epoch {}, loss {:.4f}, validation {}", seed, stats.epoch,
                     stats.train_loss, headline(stats.val));
}

std::string first_status(int64_t seed, const CompileOptions& options) {
  return fmt::format("seed {}: {}", seed,
                     options.mode != Mode::Eager && !options.disable ? "compiling" : "starting");
}

FitResult train_once(const Dataset& data, const Plan& plan, int64_t seed) {
  manual_seed(seed);
  const std::unique_ptr<Module> model = plan.recipe.build(data);
  model->to(data.device());
  Adam adam(model->parameters(), plan.recipe.adam);

  FitOptions options = plan.fit;
  std::optional<Progress> progress;
  if (speaks(options)) progress.emplace(first_status(seed, options.compile));
  options.notes = {{"seed", std::to_string(seed)}};
  options.interrupted = [] { return deferred_signal() != 0; };
  options.on_epoch = [&](const EpochStats& stats) {
    if (progress) progress->update(status_of(seed, stats));
  };
  try {
    return fit(*model, adam, data, options);
  } catch (const Error& error) {
    // Ctrl-C also reaches the compiler, if that is running.
    if (deferred_signal() != 0)
      throw Interrupted(fmt::format("interrupted; {}", error.what()), deferred_signal());
    throw;
  }
}

// Each run of all the folds deals them anew.
Dataset fold_of(const Dataset& data, int64_t number, const Arguments& arguments) {
  const int64_t folds = arguments.train.folds.value_or(1);
  const int64_t seed = arguments.data.split_seed.value_or(arguments.run.seed.value_or(0));
  return fold_split(data, folds, number % folds, seed + number / folds);
}

Plan with_flags(Plan plan, const Dataset& data, const Arguments& arguments) {
  detail::check_trainable(data);
  plan.fit = arguments.train.over(plan.fit, data);
  plan.fit.compile = arguments.run.compile;
  plan.fit.overwrite = arguments.overwrite;
  if (arguments.batches.size && plan.fit.fanout.empty() && !data.labels_graphs() &&
      !data.is_timed())
    fail("--batch-size needs --fanout, such as 15,10: how many in-edges to sample for each layer");
  plan.fit.batch_size = arguments.batches.size.value_or(plan.fit.batch_size);
  if (!plan.fit.fanout.empty()) plan.recipe.model.layers = std::ssize(plan.fit.fanout);
  plan.recipe = arguments.model.over(plan.recipe);
  return plan;
}

std::vector<FitResult> train_seeds(Plan plan, const Dataset& data, const Arguments& arguments) {
  const int64_t first = arguments.run.seed.value_or(plan.seed);
  std::vector<FitResult> runs;
  std::optional<Progress> progress(first_status(first, plan.fit.compile));
  plan.fit.on_epoch = [&](const EpochStats& stats) {
    const std::string status = status_of(first + std::ssize(runs), stats);
    progress ? progress->update(status) : void(progress.emplace(status));
  };
  fit_each_seed(plan.recipe, data, plan.fit, first, arguments.train.runs,
                [&](int64_t seed, FitResult run) {
                  progress.reset();
                  print_run(runs.emplace_back(std::move(run)), seed, arguments.json);
                });
  for (const std::string& file : arguments.train.histories)
    save_history(runs.back().history, file, runs.back().best.epoch);
  return runs;
}

void train_by(Plan plan, const Dataset& data, const Arguments& arguments) {
  const TrainFlags& flags = arguments.train;
  if (speaks(plan.fit)) warn_of_unread_edge_data(data, plan.recipe.architecture);
  if (!plan.fit.checkpoint.empty()) defer_signals();

  const Stopwatch stopwatch;
  if (flags.runs > 1 && !flags.folds && plan.fit.checkpoint.empty() && is_alone(plan.fit)) {
    const std::vector<FitResult> runs = train_seeds(plan, data, arguments);
    return print_summary(runs, data, plan.recipe.architecture, arguments, stopwatch.seconds());
  }
  std::vector<FitResult> runs;
  const int64_t folds = flags.folds.value_or(1);
  for (int64_t number = 0; number / folds < flags.runs; ++number) {
    const int64_t seed = arguments.run.seed.value_or(plan.seed) + number;
    if (number > 0) plan.fit.overwrite = true;  // What is there now is this command's last run.
    const FitResult& run = runs.emplace_back(
        train_once(flags.folds ? fold_of(data, number, arguments) : data, plan, seed));
    if (!speaks(plan.fit)) {
      if (run.interrupted) return;
      continue;
    }
    for (const std::string& file : flags.histories) save_history(run.history, file, run.best.epoch);
    if (run.interrupted) {
      const char* advice = flags.runs == 1
                               ? "add --resume to go on"
                               : "--resume, without --runs and --seed, finishes that run";
      throw Interrupted(fmt::format("interrupted after epoch {}, which is saved in {}; {}",
                                    run.last.epoch, plan.fit.checkpoint.string(), advice),
                        deferred_signal());
    }
    print_run(run, seed, arguments.json);
    // The next run would stop after one epoch, and replace this one's checkpoint.
    if (deferred_signal() != 0 && is_alone(plan.fit) && (number + 1) / folds < flags.runs) {
      throw Interrupted(fmt::format("interrupted after the run with seed {}, which is saved in {}",
                                    seed, plan.fit.checkpoint.string()),
                        deferred_signal());
    }
  }
  if (speaks(plan.fit))
    print_summary(runs, data, plan.recipe.architecture, arguments, stopwatch.seconds());
}

}  // namespace

void train_on(const Dataset& data, const Arguments& arguments) {
  train_by(with_flags(first_plan(data, arguments), data, arguments), data, arguments);
}

void train(const Arguments& given) {
  Arguments arguments = given;
  const TrainFlags& flags = arguments.train;
  const std::string resume =
      flags.resume && flags.resume->empty() ? arguments.out : flags.resume.value_or("");
  const std::string checkpoint = arguments.out.empty() ? resume : arguments.out;
  if (flags.resume && resume.empty())
    fail("--resume needs a checkpoint: name it there, or in --out");
  if (flags.folds && !arguments.data.split.empty())
    fail("--folds are equal, so they take no --split-shares");
  if (flags.resume && flags.runs > 1) fail("--resume goes on with one run, not {}", flags.runs);
  const Job job;
  const std::optional<Checkpoint> saved =
      flags.resume ? std::optional(load_checkpoint(resume)) : std::nullopt;
  if (job.rank() == 0) check_files(arguments, checkpoint, resume, saved);
  if (saved) {
    arguments.run = detail::concerning(
        resume, [&] { return given.run.resuming(saved->settings, given.given); });
    check_keeps_input_dropout(*saved, arguments.model);
  }

  const Device device = arguments.run.start();
  Dataset data = saved ? data_of(*saved, arguments) : arguments.training_data();
  // The summary and the plan need a split, so they see the first fold. Each run deals its own.
  if (flags.folds) data = fold_of(data, 0, arguments);
  if (job.rank() == 0) fmt::print(stderr, "{}", describe(data));
  Plan plan = saved ? detail::concerning(resume, [&] { return plan_of(*saved); })
                    : first_plan(data, arguments);
  if (const Architecture asked = arguments.model.architecture.value_or(plan.recipe.architecture);
      asked != plan.recipe.architecture) {
    fail("cannot resume with --model {}: the checkpoint was trained with {}", to_string(asked),
         to_string(plan.recipe.architecture));
  }
  plan.fit.resume = resume;
  plan.fit.checkpoint = checkpoint;
  plan.fit.job = &job;
  plan = with_flags(plan, data, arguments);
  data = arguments.batches.place(data, device, !plan.fit.fanout.empty() || data.is_timed());
  train_by(plan, data, arguments);
}

}  // namespace edgefuse::cli
