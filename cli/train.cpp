#include <optional>
#include <vector>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/model_settings.h>
#include <edgefuse/train/checkpoint.h>

#include "commands.h"
#include "progress.h"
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

Plan plan_of(const Checkpoint& saved) {
  const Settings& settings = saved.settings;
  const auto number = [&](const char* name) { return detail::number_setting(settings, name); };
  const auto integer = [&](const char* name) { return detail::integer_setting(settings, name); };
  const std::unique_ptr<ConvStack> model = saved.model();
  Plan plan{
      .recipe = {model->architecture(),
                 model->options(),
                 {number("lr"), number("beta1"), number("beta2"), number("eps"),
                  number("weight_decay"), detail::text_setting(settings, "optimizer") == "AdamW"}},
      .fit = {.max_epochs = integer("epochs"),
              .patience = integer("patience"),
              .schedule = {detail::enum_setting(settings, "schedule", Decay::Plateau),
                           integer("warmup"), integer("decay_every"), number("decay_factor")},
              .clip_norm = number("clip_norm")},
      .seed = settings.contains("seed") ? integer("seed") : 0};
  for (const std::string_view weight :
       detail::split(detail::text_setting(settings, "class_weights"), ",")) {
    if (!weight.empty())
      plan.fit.class_weights.push_back(
          detail::number_setting({{"class_weights", std::string(weight)}}, "class_weights"));
  }
  return plan;
}

void warn_of_unread_edge_data(const Dataset& data, Architecture architecture) {
  if (has_attention(architecture) || architecture == Architecture::MLP) return;
  const std::optional<Encoding>& encoding = data.preprocessing.encoding;
  const bool is_only_the_weight =
      encoding && encoding->edges.size() == 1 && encoding->edges.front().name == encoding->weight;
  if (data.edge_attr.defined() && !is_only_the_weight)
    detail::warn(fmt::format("{} does not read the edges' features; gat, gatv2 and transformer do",
                             to_string(architecture)));
  if (data.edge_weight.defined() && architecture != Architecture::GCN)
    detail::warn(fmt::format("{} does not read the edges' weights", to_string(architecture)));
}

FitResult train_once(const Dataset& data, const Plan& plan, int64_t seed) {
  manual_seed(seed);
  const std::unique_ptr<Module> model = plan.recipe.build(data);
  model->to(data.device());
  Adam adam(model->parameters(), plan.recipe.adam);

  FitOptions options = plan.fit;
  const bool compiles = options.compile.mode != Mode::Eager && !options.compile.disable;
  Progress progress(fmt::format("seed {}: {}", seed, compiles ? "compiling" : "starting"));
  options.notes = {{"seed", std::to_string(seed)}};
  options.interrupted = [] { return deferred_signal() != 0; };
  options.on_epoch = [&](const EpochStats& stats) {
    progress.update(fmt::format("seed {}: epoch {}, loss {:.4f}, validation {}", seed, stats.epoch,
                                stats.train_loss, headline(stats.val)));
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

void train_by(Plan plan, const Dataset& data, const Arguments& arguments) {
  const TrainFlags& flags = arguments.train;
  check_trainable(data);
  plan.recipe = arguments.model.over(plan.recipe);
  plan.fit = flags.over(plan.fit, data);
  plan.fit.compile = arguments.run.compile;
  warn_of_unread_edge_data(data, plan.recipe.architecture);
  if (!plan.fit.checkpoint.empty()) defer_signals();

  const Stopwatch stopwatch;
  std::vector<FitResult> runs;
  for (int64_t number = 0; number < flags.runs; ++number) {
    const int64_t seed = arguments.run.seed.value_or(plan.seed) + number;
    const FitResult& run = runs.emplace_back(train_once(data, plan, seed));
    for (const std::string& file : flags.histories) save_history(run.history, file);
    if (run.interrupted) {
      const char* advice = flags.runs == 1
                               ? "add --resume to go on"
                               : "--resume, without --runs and --seed, finishes that run";
      throw Interrupted(fmt::format("interrupted after epoch {}, which is saved in {}; {}",
                                    run.last.epoch, plan.fit.checkpoint.string(), advice),
                        deferred_signal());
    }
    print_run(run, seed, arguments.json);
  }
  print_summary(runs, data, plan.recipe.architecture, arguments, stopwatch.seconds());
}

}  // namespace

void train_on(const Dataset& data, const Arguments& arguments) {
  train_by({arguments.model.recipe(data)}, data, arguments);
}

void train(const Arguments& arguments) {
  const TrainFlags& flags = arguments.train;
  const std::string resume =
      flags.resume && flags.resume->empty() ? arguments.out : flags.resume.value_or("");
  if (flags.resume && resume.empty())
    fail("--resume needs a checkpoint: name it there, or in --out");
  if (flags.resume && flags.runs > 1) fail("--resume goes on with one run, not {}", flags.runs);
  if (arguments.out.ends_with(".safetensors"))
    fail("--out is for a checkpoint, which is HDF5; `edgefuse export` makes safetensors of that");
  std::vector<std::string> outputs = flags.histories;
  outputs.push_back(arguments.out.empty() ? resume : arguments.out);
  check_outputs(outputs, arguments);

  const Device device = arguments.run.start();
  const std::optional<Checkpoint> saved =
      flags.resume ? std::optional(load_checkpoint(resume)) : std::nullopt;
  const Dataset data =
      saved ? arguments.data.load_to_train(saved->preprocessing) : arguments.training_data();
  fmt::print(stderr, "{}", describe(data));
  Plan plan = saved ? detail::concerning(resume, [&] { return plan_of(*saved); })
                    : Plan{arguments.model.recipe(data)};
  plan.fit.resume = resume;
  plan.fit.checkpoint = outputs.back();
  train_by(plan, data.to(device), arguments);
}

}  // namespace edgefuse::cli
