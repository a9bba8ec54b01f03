#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/scoring/metrics.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse::detail {
namespace {

Tensor count_known(const Tensor& labels) { return eq(labels, labels).to(DType::Float64).sum(); }

Tensor weighed(const Tensor& mean, const Tensor& mass) {
  return cat({(mean.to(DType::Float64) * mass).unsqueeze(0), mass.unsqueeze(0)});
}

/// [1, outputs]: the training labels' mean, or the logits of their frequencies.
Tensor best_constant(const Dataset& data) {
  constexpr double kLeastShare = 1e-7;
  if (data.task == Task::Classification) {
    const Tensor y = data.labels().rows(data.train);
    const Tensor sizes = scatter(full_like(y, 1), y, data.num_classes()).to(DType::Float64);
    return log(maximum(sizes / y.size(0), kLeastShare)).unsqueeze(0);
  }
  Tensor mean = target_moments(data).first;
  if (data.task == Task::Regression) return mean;
  return log(maximum(mean, kLeastShare) / maximum(1 - mean, kLeastShare));
}

}  // namespace

std::pair<Tensor, Tensor> target_moments(const Dataset& data) {
  const Tensor y = data.labels().rows(data.train).to(DType::Float64);
  const Tensor known = eq(y, y);
  const auto mean_of = [&](const Tensor& values) {
    return (where(known, values, 0).sum(0) / maximum(known.to(DType::Float64).sum(0), 1))
        .unsqueeze(0);
  };
  const Tensor mean = mean_of(y);
  const Tensor deviation = sqrt(mean_of((y - mean) * (y - mean)));
  return {mean.to(DType::Float32), where(deviation > 0, deviation, 1).to(DType::Float32)};
}

double Score::* leading_figure(const Score& score) {
  if (!std::isnan(score.mae)) return &Score::mae;
  return std::isnan(score.accuracy) ? &Score::roc_auc : &Score::accuracy;
}

Objective::Objective(const Dataset& data, const std::vector<double>& class_weights)
    : task_(data.task) {
  if (task_ == Task::Regression) weights_ = 1 / target_moments(data).second;
  if (class_weights.empty()) return;
  if (task_ == Task::Regression) fail("regression has no classes to weigh");
  if (std::ssize(class_weights) != data.num_classes())
    fail("there are {} class weights, but {} classes", class_weights.size(), data.num_classes());
  for (const double weight : class_weights) {
    if (!(weight >= 0) || std::isinf(weight))
      fail("a class weight must be finite and at least 0, not {}", weight);
  }
  if (std::ranges::max(class_weights) == 0) fail("the class weights cannot all be 0");
  weights_ = tensor(class_weights).to(DType::Float32).to(data.device());
}

Tensor Objective::loss(const Tensor& outputs, const Tensor& labels) const {
  if (task_ == Task::Classification) {
    return weights_.defined() ? weighted_cross_entropy(outputs, labels, weights_)
                              : cross_entropy(outputs, labels);
  }
  if (task_ != Task::Regression) return binary_cross_entropy_with_logits(outputs, labels, weights_);
  if (!weights_.defined()) return mse_loss(outputs, labels);
  return mean_where_known("regression", outputs, labels, [&](const Tensor& y) {
    const Tensor error = (outputs - y) * weights_;
    return error * error;
  });
}

Tensor Objective::figure(const Tensor& outputs, const Tensor& labels) const {
  return task_ == Task::Regression ? mean_absolute_error(outputs, labels)
                                   : accuracy(outputs, labels);
}

Tensor Objective::mass(const Tensor& labels) const {
  const bool is_weighted = task_ == Task::Classification && weights_.defined();
  return is_weighted ? weights_.rows(labels).to(DType::Float64).sum() : count_known(labels);
}

Score Objective::score_of(double loss, double figure) const {
  if (task_ == Task::Link) return {.loss = loss, .roc_auc = figure};
  return task_ == Task::Regression ? Score{.loss = loss, .mae = figure}
                                   : Score{.loss = loss, .accuracy = figure};
}

Score Objective::evaluate(const Tensor& outputs, const Dataset& data, const Tensor& nodes,
                          int64_t hits_k) const {
  return score_rows(outputs.rows(nodes.to(outputs.device())), data.labels().rows(nodes), hits_k);
}

Score Objective::score_rows(const Tensor& outputs, const Tensor& labels, int64_t hits_k) const {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  Tally tally(*this, labels.device());
  for (int64_t first = 0; first < labels.size(0); first += kRowsAtOnce) {
    const int64_t end = std::min(first + kRowsAtOnce, labels.size(0));
    tally.add(outputs.slice(0, first, end).to(labels.device()), labels.slice(0, first, end));
  }
  Score score = tally.take();
  add_host_figures(score, outputs, labels, hits_k);
  if (task_ == Task::Classification || task_ == Task::MultiLabel)
    score.pr_auc = pr_auc(outputs, labels);
  return score;
}

void Objective::add_host_figures(Score& score, const Tensor& outputs, const Tensor& labels,
                                 int64_t hits_k) const {
  if (task_ == Task::Regression) return;
  score.roc_auc = roc_auc(outputs, labels);
  if (task_ != Task::Link) {
    score.macro_f1 = macro_f1(outputs, labels);
    return;
  }
  const auto scores_of = [&](int label) {
    return outputs.rows(mask_to_index(eq(labels.flatten(), label)).to(outputs.device())).flatten();
  };
  score.hits = hits_at(hits_k, scores_of(1), scores_of(0));
  score.mrr = mean_reciprocal_rank(scores_of(1), scores_of(0));
}

Score Objective::baseline(const Dataset& data, int64_t hits_k) const {
  const Tensor row = best_constant(data).to(DType::Float32).to(Device::cpu());
  const Tensor labels = data.labels().rows(data.test);
  return score_rows(row.expand({labels.size(0), row.size(1)}), labels, hits_k);
}

Tally::Tally(const Objective& objective, Device device)
    : objective_(objective), totals_(zeros({4}, {DType::Float64, device})) {}

void Tally::add(const Tensor& outputs, const Tensor& labels) {
  totals_.assign(totals_ + cat({weighed(objective_.loss(outputs, labels), objective_.mass(labels)),
                                weighed(objective_.figure(outputs, labels), count_known(labels))}));
}

void Tally::add_loss(const Tensor& loss, const Tensor& mass) {
  totals_.assign(totals_ + cat({weighed(loss, mass), zeros({2}, like(mass))}));
}

Score Tally::take(const Team& team) {
  const std::vector<double> sums = team.all_reduce(totals_).to_vector<double>();
  totals_.assign(zeros({}, like(totals_)));
  return objective_.score_of(sums[0] / sums[1], sums[2] / sums[3]);
}

}  // namespace edgefuse::detail
