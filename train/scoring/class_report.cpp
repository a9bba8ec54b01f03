#include <algorithm>
#include <cmath>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/scoring/class_report.h>
#include <edgefuse/train/scoring/metrics.h>

namespace edgefuse {
namespace {

struct Row {
  double margin;  ///< The second logit less the first.
  int64_t label;
};

double probability_of(double margin) { return 1 / (1 + std::exp(-margin)); }

double share(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : NAN;
}

std::vector<double> margins_of(const Tensor& logits) {
  if (logits.size(1) != 2) fail("a threshold is for two classes, not {}", logits.size(1));
  const NoGrad no_grad;
  return (logits.select(1, 1).to(DType::Float64) - logits.select(1, 0)).to_vector<double>();
}

}  // namespace

ClassReport class_report(const Tensor& logits, const Tensor& labels,
                         std::optional<double> threshold) {
  const std::vector<double> areas = detail::pr_auc_of_each_class(logits, labels);
  const size_t classes = areas.size();
  std::vector<int64_t> predictions = logits.argmax(1).to_vector<int64_t>();
  if (threshold)
    std::ranges::transform(margins_of(logits), predictions.begin(), [&](double margin) {
      return probability_of(margin) >= *threshold ? 1 : 0;
    });
  ClassReport report{.confusion = std::vector(classes, std::vector<int64_t>(classes))};
  std::vector<int64_t> rows(classes), predicted(classes);
  for (auto prediction = predictions.begin(); const int64_t label : labels.to_vector<int64_t>()) {
    const int64_t guess = *prediction++;
    if (label < 0) continue;
    if (label >= std::ssize(rows))
      fail("class_report: a label is {}, but there are {} classes", label, classes);
    ++report.confusion[label][guess];
    ++rows[label];
    ++predicted[guess];
  }
  for (size_t i = 0; i < classes; ++i) {
    const int64_t right = report.confusion[i][i];
    report.classes.push_back(
        {rows[i], share(right, predicted[i]), share(right, rows[i]), areas[i]});
  }
  return report;
}

std::optional<double> best_threshold(const Tensor& logits, const Tensor& labels) {
  detail::check_logits_and_labels("best_threshold", logits, labels);
  const std::vector<double> margins = margins_of(logits);
  std::vector<Row> rows;
  for (auto margin = margins.begin(); const int64_t label : labels.to_vector<int64_t>()) {
    if (label >= 0 && !std::isnan(*margin)) rows.push_back({*margin, label});
    ++margin;
  }
  const int64_t seconds = std::ranges::count(rows, 1, &Row::label);
  const int64_t rare = 2 * seconds <= std::ssize(rows) ? 1 : 0,
                of_rare = std::ranges::count(rows, rare, &Row::label);
  std::ranges::sort(rows, {}, [&](const Row& row) { return rare == 1 ? -row.margin : row.margin; });

  std::optional<double> threshold;
  double best_f1 = 0;
  for (int64_t taken = 1, right = 0; taken < std::ssize(rows); ++taken) {
    right += rows[taken - 1].label == rare ? 1 : 0;
    const double last = probability_of(rows[taken - 1].margin),
                 next = probability_of(rows[taken].margin);
    const double f1 = share(2 * right, taken + of_rare);
    if (last == next || f1 <= best_f1) continue;
    best_f1 = f1;
    threshold = (last + next) / 2;
  }
  return threshold;
}

}  // namespace edgefuse
