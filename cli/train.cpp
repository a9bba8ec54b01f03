#include <cmath>
#include <cstdio>
#include <numeric>

#include <fmt/format.h>

#include <edgefuse/core/random.h>
#include <edgefuse/train/node_classification.h>

#include "commands.h"
#include "json.h"
#include "progress.h"

namespace edgefuse::cli {
namespace {

/// The figures of all runs together.
struct Summary {
  std::optional<double> accuracy;  ///< The mean on the test nodes, if there are any.
  double deviation = 0;
  double epoch_ms = 0;
  double compile_seconds = 0;
};

Summary summarize_runs(const std::vector<FitResult>& runs) {
  Summary summary;
  std::vector<double> epoch_times;
  std::vector<double> accuracies;
  for (const FitResult& run : runs) {
    epoch_times.push_back(run.epoch_ms);
    summary.compile_seconds += run.compile_seconds;
    if (run.test) accuracies.push_back(run.test->accuracy);
  }
  summary.epoch_ms = median(epoch_times);
  if (accuracies.empty()) return summary;

  const auto count = static_cast<double>(accuracies.size());
  const double mean = std::accumulate(accuracies.begin(), accuracies.end(), 0.0) / count;
  double squares = 0;
  for (const double accuracy : accuracies) squares += (accuracy - mean) * (accuracy - mean);
  summary.accuracy = mean;
  summary.deviation = std::sqrt(squares / count);
  return summary;
}

Scalar accuracy_or_null(const std::optional<Score>& score) {
  return score ? Scalar(score->accuracy) : nullptr;
}

std::string percent(const std::optional<Score>& score) {
  return score ? fmt::format("{:.1f}%", 100 * score->accuracy) : "none";
}

FitResult train_once(const Dataset& data, const Arguments& arguments, int64_t seed) {
  const Recipe recipe = arguments.model.recipe(data);
  manual_seed(seed);
  ConvStack model(recipe.architecture, data.num_features(), data.num_classes(), recipe.model);
  model.to(data.device());
  Adam adam(model.parameters(), recipe.adam);

  const auto& [epochs, patience, runs] = arguments.train;
  FitOptions options{.compile = arguments.run.compile};
  options.max_epochs = epochs.value_or(options.max_epochs);
  options.patience = patience.value_or(epochs ? 0 : options.patience);

  const bool compiles = arguments.run.mode() != Mode::Eager;
  Progress progress(fmt::format("seed {}: {}", seed, compiles ? "compiling" : "starting"));
  options.on_epoch = [&](const EpochStats& stats) {
    progress.update(fmt::format("seed {}: epoch {}, loss {:.4f}, validation accuracy {}", seed,
                                stats.epoch, stats.train_loss, percent(stats.val)));
  };
  return fit(model, adam, data, options);
}

void print_run(const FitResult& run, int64_t seed, bool json) {
  if (json) {
    print_json({{"seed", seed},
                {"epochs", run.last.epoch},
                {"best_epoch", run.best.epoch},
                {"val_accuracy", accuracy_or_null(run.best.val)},
                {"test_accuracy", accuracy_or_null(run.test)},
                {"final_loss", run.last.train_loss},
                {"epoch_ms", run.epoch_ms}});
    return;
  }
  fmt::print("seed {}: kept epoch {} of {}, validation {}, test {}\n", seed, run.best.epoch,
             run.last.epoch, percent(run.best.val), percent(run.test));
  std::fflush(stdout);
}

void print_summary(const std::vector<FitResult>& runs, const Dataset& data,
                   const Arguments& arguments, double seconds) {
  const Summary summary = summarize_runs(runs);
  const std::string model = name_of(arguments.model.architecture, architectures());
  const std::string mode = to_string(arguments.run.mode());
  const std::string hardware = data.device().description();
  const double final_loss = runs.back().last.train_loss;
  if (arguments.json) {
    print_json({{"dataset", data.name},
                {"model", model},
                {"mode", mode},
                {"runs", std::ssize(runs)},
                {"epochs", runs.back().last.epoch},
                {"test_accuracy", summary.accuracy ? Scalar(*summary.accuracy) : nullptr},
                {"test_accuracy_std", summary.accuracy ? Scalar(summary.deviation) : nullptr},
                {"final_loss", final_loss},
                {"epoch_ms", summary.epoch_ms},
                {"compile_s", summary.compile_seconds},
                {"total_s", seconds},
                {"hardware", hardware}});
    return;
  }
  std::string accuracy = "unknown: there are no test nodes";
  if (summary.accuracy) {
    accuracy = fmt::format("{:.1f}%", 100 * *summary.accuracy);
    if (runs.size() > 1) {
      accuracy += fmt::format(" ± {:.1f} over {} runs", 100 * summary.deviation, runs.size());
    }
  }
  fmt::print("\n{} on {}, {}, {}\n", model, data.name, mode, hardware);
  fmt::print("  test accuracy   {}\n", accuracy);
  fmt::print("  final loss      {:.4f}\n", final_loss);
  fmt::print("  median epoch    {:.3f} ms\n", summary.epoch_ms);
  fmt::print("  total time      {:.1f} s, of which compiling {:.1f} s\n", seconds,
             summary.compile_seconds);
}

}  // namespace

void train_on(const Dataset& data, const Arguments& arguments) {
  check_trainable(data);
  const Stopwatch stopwatch;
  std::vector<FitResult> runs;
  for (int64_t run = 0; run < arguments.train.runs; ++run) {
    const int64_t seed = arguments.run.seed + run;
    runs.push_back(train_once(data, arguments, seed));
    print_run(runs.back(), seed, arguments.json);
  }
  print_summary(runs, data, arguments, stopwatch.seconds());
}

void train(const Arguments& arguments) {
  const Device device = arguments.run.start();
  train_on(arguments.data.load().to(device), arguments);
}

}  // namespace edgefuse::cli
