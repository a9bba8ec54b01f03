#include <algorithm>
#include <cmath>
#include <vector>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/metrics.h>

namespace edgefuse {
namespace {

bool is_multi_label(const Tensor& labels) {
  return labels.dim() == 2 && is_floating(labels.dtype());
}

/// A score for one class, and whether the row has that class.
using Guess = std::pair<double, bool>;

/// The mean of what `measure` gives for each class, where that is not NaN.
double mean_over_classes(const char* name, const Tensor& logits, const Tensor& labels,
                         Tensor (*scores_of)(const Tensor&, bool),
                         double (*measure)(std::vector<Guess>&)) {
  const NoGrad no_grad;
  const bool multi = is_multi_label(labels);
  if (!multi) detail::check_logits_and_labels(name, logits, labels);
  if (multi && logits.shape() != labels.shape())
    fail("{}: the logits are {}, but the labels {}", name, to_string(logits.shape()),
         to_string(labels.shape()));
  const int64_t classes = logits.size(1);
  const std::vector<double> scores =
      scores_of(logits.to(Device::cpu()).to(DType::Float64), multi).to_vector<double>();
  const std::vector<double> truth = labels.to_vector<double>();
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return NAN;
  double total = 0;
  double counted = 0;
  for (int64_t column = 0; column < classes; ++column) {
    std::vector<Guess> guesses;
    for (int64_t row = 0; row < logits.size(0); ++row) {
      const int64_t at = row * classes + column;
      if (!multi || !std::isnan(truth[at]))
        guesses.emplace_back(scores[at],
                             multi ? truth[at] == 1 : truth[row] == static_cast<double>(column));
    }
    const double value = measure(guesses);
    if (std::isnan(value)) continue;
    total += value;
    ++counted;
  }
  return counted > 0 ? total / counted : NAN;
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

}  // namespace

Tensor accuracy(const Tensor& logits, const Tensor& labels) {
  if (is_multi_label(labels)) {
    return detail::mean_where_known(
        "accuracy", logits.to(DType::Float64), labels,
        [&](const Tensor& y) { return eq((logits > 0).to(DType::Float64), y).to(DType::Float64); });
  }
  detail::check_logits_and_labels("accuracy", logits, labels);
  return eq(logits.argmax(1), labels).to(DType::Float64).mean();
}

Tensor mean_absolute_error(const Tensor& values, const Tensor& targets) {
  return detail::mean_where_known("mean_absolute_error", values, targets,
                                  [&](const Tensor& y) { return abs(values - y); });
}

double macro_f1(const Tensor& logits, const Tensor& labels) {
  const auto is_predicted = [](const Tensor& all, bool multi) {
    return multi ? all > 0 : eq(all.argmax(1).unsqueeze(1), arange(all.size(1)));
  };
  return mean_over_classes("macro_f1", logits, labels, is_predicted, f1_of);
}

double roc_auc(const Tensor& logits, const Tensor& labels) {
  const auto likelihood = [](const Tensor& all, bool multi) {
    return multi ? all : log_softmax(all, 1);
  };
  return mean_over_classes("roc_auc", logits, labels, likelihood, auc_of);
}

}  // namespace edgefuse
