#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/scoring/metrics.h>

namespace edgefuse {
namespace {

bool is_multi_label(const Tensor& labels) {
  return labels.dim() == 2 && is_floating(labels.dtype());
}

// Its largest logit is always that of class 0, so a perfect model would score as a guess does.
void check_classes(const char* name, const Tensor& logits, const Tensor& labels) {
  detail::check_logits_and_labels(name, logits, labels);
  if (logits.size(1) != 1) return;
  require(labels < 1, labels,
          fmt::format("{}: row {{position}} has the class {{value}}, but there is one logit: for "
                      "yes or no, give float labels of [rows, 1]",
                      name));
}

/// A score for one class, and whether the row has that class.
using Guess = std::pair<double, bool>;

/// One value for each row of logits, in float64 and a few rows at a time, to spare memory.
Tensor for_each_row(const Tensor& logits, Tensor (*reduce)(const Tensor&)) {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  Tensor all = empty({logits.size(0)}, {DType::Float64});
  for (int64_t first = 0; first < all.numel(); first += kRowsAtOnce) {
    const int64_t end = std::min(first + kRowsAtOnce, all.numel());
    all.slice(0, first, end)
        .assign(reduce(logits.slice(0, first, end).detach().to(DType::Float64)));
  }
  return all;
}

/// Gives each row's score for one class.
using Scores = std::function<Tensor(int64_t column)>;

/// What `measure` gives for each class. All are NaN if a score is.
std::vector<double> for_each_class(const char* name, const Tensor& logits, const Tensor& labels,
                                   Scores (*scores_of)(const Tensor&, bool),
                                   double (*measure)(std::vector<Guess>&)) {
  const NoGrad no_grad;
  const bool multi = is_multi_label(labels);
  if (!multi) check_classes(name, logits, labels);
  if (multi && logits.shape() != labels.shape())
    fail("{}: the logits are {}, but the labels {}", name, to_string(logits.shape()),
         to_string(labels.shape()));
  const int64_t classes = logits.size(1);
  const Scores scores_for = scores_of(logits.to(Device::cpu()), multi);
  std::vector<double> values(classes);
  for (int64_t column = 0; column < classes; ++column) {
    const std::vector<double> scores = scores_for(column).to_vector<double>();
    if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
      std::ranges::fill(values, NAN);
      break;
    }
    const std::vector<float> truth =
        (multi ? labels.select(1, column)
               : where(labels >= 0, eq(labels, column).to(DType::Float32), NAN))
            .to_vector<float>();
    std::vector<Guess> guesses;
    for (size_t row = 0; row < scores.size(); ++row) {
      if (!std::isnan(truth[row])) guesses.emplace_back(scores[row], truth[row] == 1);
    }
    values[column] = measure(guesses);
  }
  return values;
}

double mean_of_known(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values.empty() ? NAN
                        : std::accumulate(values.begin(), values.end(), 0.0) /
                              static_cast<double>(values.size());
}

Scores likelihood(const Tensor& all, bool multi) {
  if (multi) return [=](int64_t column) { return all.select(1, column); };
  const Tensor largest = all.max(1).to(DType::Float64);
  const Tensor at_largest =
      for_each_row(all, [](const Tensor& rows) { return log_softmax(rows, 1).max(1); });
  return [=](int64_t column) { return all.select(1, column) - largest + at_largest; };
}

// The precision at each distinct score, weighed by the recall that it adds.
double average_precision_of(std::vector<Guess>& guesses) {
  std::ranges::sort(guesses, std::greater());
  double found = 0, found_before = 0, area = 0;
  for (size_t i = 0; i < guesses.size(); ++i) {
    found += guesses[i].second ? 1 : 0;
    if (i + 1 < guesses.size() && guesses[i + 1].first == guesses[i].first) continue;
    area += (found - std::exchange(found_before, found)) * found / static_cast<double>(i + 1);
  }
  return found > 0 ? area / found : NAN;
}

double f1_of(std::vector<Guess>& guesses) {
  double right = 0;
  double wrong = 0;
  for (const auto& [predicted, has_it] : guesses) {
    if (predicted > 0 || has_it) ++(predicted > 0 && has_it ? right : wrong);
  }
  return right + wrong > 0 ? 2 * right / (2 * right + wrong) : NAN;
}

// The chance that a row with the class outscores one without. A tie counts half.
double auc_of(std::vector<Guess>& guesses) {
  std::ranges::sort(guesses);
  double positives = 0;
  double negatives = 0;
  double negatives_below = 0;
  double wins = 0;
  for (size_t i = 0; i < guesses.size(); ++i) {
    if (i > 0 && guesses[i].first > guesses[i - 1].first) negatives_below = negatives;
    ++(guesses[i].second ? positives : negatives);
    if (guesses[i].second) wins += (negatives_below + negatives) / 2;
  }
  return positives > 0 && negatives > 0 ? wins / (positives * negatives) : NAN;
}

bool has_own_negatives(const Tensor& positives, const Tensor& negatives) {
  if (negatives.dim() != 2) return false;
  return negatives.size(1) != 1 || (positives.dim() == 1 && positives.size(0) == negatives.size(0));
}

/// The mean over positives of measure(the negatives above it, those equal to it). NaN if a positive
/// has fewer than `least` negatives to be ranked among.
double mean_over_ranks(const char* name, const Tensor& positives, const Tensor& negatives,
                       int64_t least, const std::function<double(double, double)>& measure) {
  const bool are_own = has_own_negatives(positives, negatives);
  if (are_own && negatives.size(0) != positives.numel())
    fail("{}: there are {} positives, but negatives of shape {}", name, positives.numel(),
         to_string(negatives.shape()));
  if ((are_own ? negatives.size(1) : negatives.numel()) < least) return NAN;
  const auto scores = positives.to_vector<double>();
  auto others = negatives.to_vector<double>();
  const auto is_nan = [](double score) { return std::isnan(score); };
  if (scores.empty() || std::ranges::any_of(scores, is_nan) || std::ranges::any_of(others, is_nan))
    return NAN;
  double total = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const std::span<double> rivals =
        are_own ? std::span(others).subspan(i * negatives.size(1), negatives.size(1)) : others;
    if (are_own || i == 0) std::ranges::sort(rivals);
    const auto equal = std::ranges::equal_range(rivals, scores[i]);
    total +=
        measure(static_cast<double>(rivals.end() - equal.end()), static_cast<double>(equal.size()));
  }
  return total / static_cast<double>(scores.size());
}

}  // namespace

Tensor accuracy(const Tensor& logits, const Tensor& labels) {
  if (is_multi_label(labels)) {
    return detail::mean_where_known(
        "accuracy", logits.to(DType::Float64), labels,
        [&](const Tensor& y) { return eq((logits > 0).to(DType::Float64), y).to(DType::Float64); });
  }
  check_classes("accuracy", logits, labels);
  const auto count = [](const Tensor& flags) { return flags.to(DType::Float64).sum(); };
  return count(eq(logits.argmax(1), labels)) / count(labels >= 0);
}

Tensor mean_absolute_error(const Tensor& values, const Tensor& targets) {
  return detail::mean_where_known("mean_absolute_error", values, targets,
                                  [&](const Tensor& y) { return abs(values - y); });
}

double macro_f1(const Tensor& logits, const Tensor& labels) {
  const auto is_predicted = [](const Tensor& all, bool multi) -> Scores {
    if (multi) return [=](int64_t column) { return all.select(1, column) > 0; };
    return [best = all.argmax(1)](int64_t column) { return eq(best, column); };
  };
  return mean_of_known(for_each_class("macro_f1", logits, labels, is_predicted, f1_of));
}

double roc_auc(const Tensor& logits, const Tensor& labels) {
  return mean_of_known(for_each_class("roc_auc", logits, labels, likelihood, auc_of));
}

std::vector<double> detail::pr_auc_of_each_class(const Tensor& logits, const Tensor& labels) {
  return for_each_class("pr_auc", logits, labels, likelihood, average_precision_of);
}

double pr_auc(const Tensor& logits, const Tensor& labels) {
  const std::vector<double> areas = detail::pr_auc_of_each_class(logits, labels);
  if (areas.size() != 2 || is_multi_label(labels)) return mean_of_known(areas);
  const auto count = [&](int label) {
    return eq(labels, label).to(DType::Int64).sum().item<int64_t>();
  };
  return areas[count(1) <= count(0) ? 1 : 0];
}

double hits_at(int64_t k, const Tensor& positives, const Tensor& negatives) {
  if (k < 1) fail("hits_at: k must be at least 1, not {}", k);
  return mean_over_ranks("hits_at", positives, negatives, k, [k](double above, double equal) {
    return above + equal < static_cast<double>(k) ? 1 : 0;
  });
}

double mean_reciprocal_rank(const Tensor& positives, const Tensor& negatives) {
  return mean_over_ranks("mean_reciprocal_rank", positives, negatives, 1,
                         [](double above, double equal) { return 1 / (1 + above + equal / 2); });
}

}  // namespace edgefuse
