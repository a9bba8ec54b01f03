#include "train_report.h"

#include <cmath>
#include <cstdio>

#include <fmt/format.h>

#include <edgefuse/train/scoring/objective.h>
#include <edgefuse/train/timing.h>

#include "class_tables.h"
#include "json.h"

namespace edgefuse::cli {
namespace {

struct Figure {
  const char* key;
  const char* name;
  double Score::* field;
};

constexpr Figure kFigures[] = {{"accuracy", "accuracy", &Score::accuracy},
                               {"macro_f1", "macro-F1", &Score::macro_f1},
                               {"roc_auc", "ROC-AUC", &Score::roc_auc},
                               {"pr_auc", "PR-AUC", &Score::pr_auc},
                               {"recall", "recall@K", &Score::recall},
                               {"ndcg", "NDCG@K", &Score::ndcg},
                               {"hits", "Hits@K", &Score::hits},
                               {"mrr", "MRR", &Score::mrr},
                               {"mae", "MAE", &Score::mae}};

double value_of(const std::optional<Score>& score, const Figure& figure) {
  return score ? (*score).*figure.field : NAN;
}

/// Over the runs' test nodes. NaN if there are none, or the figure does not apply.
std::pair<double, double> mean_and_deviation(
    const std::vector<FitResult>& runs, const Figure& figure,
    std::optional<Score> FitResult::* score = &FitResult::test) {
  const auto count = static_cast<double>(runs.size());
  double total = 0;
  for (const FitResult& run : runs) total += value_of(run.*score, figure);
  double squares = 0;
  for (const FitResult& run : runs)
    squares += std::pow(value_of(run.*score, figure) - total / count, 2);
  return {total / count, std::sqrt(squares / count)};
}

const char* baseline_of(Task task, const Score& baseline) {
  if (!std::isnan(baseline.recall))
    return "for recall and NDCG, the most popular targets; else the same score for every pair";
  if (task == Task::Link) return "the same score for every pair";
  return task == Task::Regression ? "always the mean of the training labels"
                                  : "always the commonest training label";
}

void print_test_figures(const std::vector<FitResult>& runs) {
  if (!runs.back().test) fmt::print("  test accuracy   unknown: there are no test nodes\n");
  for (const Figure& figure : kFigures) {
    const auto [mean, deviation] = mean_and_deviation(runs, figure);
    if (std::isnan(mean)) continue;
    const bool is_a_share = figure.field == &Score::accuracy;
    const auto shown = [&](double value) {
      return is_a_share ? fmt::format("{:.1f}%", 100 * value) : fmt::format("{:.4g}", value);
    };
    std::string text = shown(mean);
    if (runs.size() > 1) {
      text += fmt::format(
          " ± {} over {} runs",
          is_a_share ? fmt::format("{:.1f}", 100 * deviation) : fmt::format("{:.2g}", deviation),
          runs.size());
    }
    fmt::print("  test {:<11}{} (baseline {})\n", figure.name, text,
               shown(mean_and_deviation(runs, figure, &FitResult::baseline).first));
  }
}

}  // namespace

std::string headline(const std::optional<Score>& score) {
  if (!score) return "none";
  const auto field = detail::leading_figure(*score);
  if (field == &Score::mae) return fmt::format("MAE {:.4g}", score->mae);
  if (field == &Score::roc_auc) return fmt::format("AUC {:.4f}", score->roc_auc);
  return fmt::format("{:.1f}%", 100 * score->accuracy);
}

void print_run(const FitResult& run, int64_t seed, bool json) {
  if (!json) {
    fmt::print("seed {}: kept epoch {} of {}, validation {}, test {}\n", seed, run.best.epoch,
               run.last.epoch, headline(run.val), headline(run.test));
    std::fflush(stdout);
    return;
  }
  Fields fields{{"seed", seed}, {"epochs", run.last.epoch}, {"best_epoch", run.best.epoch}};
  for (const Figure& figure : kFigures) {
    fields.emplace_back(fmt::format("val_{}", figure.key), value_of(run.val, figure));
    fields.emplace_back(fmt::format("test_{}", figure.key), value_of(run.test, figure));
  }
  fields.emplace_back("threshold", run.threshold.value_or(NAN));
  fields.insert(fields.end(), {{"final_loss", run.last.train_loss}, {"epoch_ms", run.epoch_ms}});
  print_json(fields);
}

void print_summary(const std::vector<FitResult>& runs, const Dataset& data,
                   Architecture architecture, const Arguments& arguments, double seconds) {
  std::vector<double> epoch_times;
  double compile_seconds = 0;
  for (const FitResult& run : runs) {
    epoch_times.push_back(run.epoch_ms);
    compile_seconds += run.compile_seconds;
  }
  const std::string mode = to_string(arguments.run.mode());
  const std::string hardware = data.device().description();
  const EpochStats& last = runs.back().last;
  if (!arguments.json) {
    fmt::print("\n{} on {}, {}, {}\n", to_string(architecture), data.name, mode, hardware);
    print_test_figures(runs);
    if (runs.back().baseline)
      fmt::print("  baseline        {}\n", baseline_of(data.task, *runs.back().baseline));
    fmt::print("  final loss      {:.4f}\n", last.train_loss);
    fmt::print("  median epoch    {:.3f} ms\n", median(epoch_times));
    fmt::print("  total time      {:.1f} s, of which compiling {:.1f} s\n", seconds,
               compile_seconds);
    if (runs.size() == 1) print_classes(runs.back(), data.class_names);
    return;
  }
  Fields fields{{"dataset", data.name},         {"model", to_string(architecture)},
                {"task", to_string(data.task)}, {"mode", mode},
                {"runs", std::ssize(runs)},     {"epochs", last.epoch}};
  for (const Figure& figure : kFigures) {
    const auto [mean, deviation] = mean_and_deviation(runs, figure);
    fields.emplace_back(fmt::format("test_{}", figure.key), mean);
    fields.emplace_back(fmt::format("test_{}_std", figure.key), deviation);
    fields.emplace_back(fmt::format("baseline_{}", figure.key),
                        mean_and_deviation(runs, figure, &FitResult::baseline).first);
  }
  fields.insert(fields.end(), {{"final_loss", last.train_loss},
                               {"epoch_ms", median(epoch_times)},
                               {"compile_s", compile_seconds},
                               {"total_s", seconds},
                               {"hardware", hardware}});
  print_json(fields);
}

}  // namespace edgefuse::cli
