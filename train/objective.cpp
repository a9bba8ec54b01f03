#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/objective.h>

namespace edgefuse::detail {

namespace {

Tensor count_known(const Tensor& labels) { return eq(labels, labels).to(DType::Float64).sum(); }

Tensor weighed(const Tensor& mean, const Tensor& mass) {
  return cat({(mean.to(DType::Float64) * mass).unsqueeze(0), mass.unsqueeze(0)});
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

Tensor Objective::totals(const Tensor& loss, const Tensor& mass) {
  return cat({weighed(loss, mass), zeros({2}, like(mass))});
}

Tensor Objective::totals_of(const Tensor& outputs, const Tensor& labels) const {
  return cat({weighed(loss(outputs, labels), mass(labels)),
              weighed(figure(outputs, labels), count_known(labels))});
}

Score Objective::score_from(const Tensor& totals) const {
  const std::vector<double> sums = totals.to_vector<double>();
  return score_of(sums[0] / sums[1], sums[2] / sums[3]);
}

Score Objective::score_of(double loss, double figure) const {
  if (task_ == Task::Link) return {.loss = loss, .roc_auc = figure};
  return task_ == Task::Regression ? Score{.loss = loss, .mae = figure}
                                   : Score{.loss = loss, .accuracy = figure};
}

std::vector<double> Objective::figures_of(const Score& trained, const Score& validated) const {
  return {trained.loss, validated.loss,
          task_ == Task::Regression ? validated.mae : validated.accuracy};
}

Score Objective::evaluate(const Tensor& outputs, const Dataset& data, const Tensor& nodes,
                          int64_t hits_k) const {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  const Tensor own = outputs.rows(nodes.to(outputs.device()));
  const Tensor labels = data.labels().rows(nodes);
  Tensor sums = zeros({kTotals}, {DType::Float64, data.device()});
  for (int64_t first = 0; first < nodes.numel(); first += kRowsAtOnce) {
    const int64_t end = std::min(first + kRowsAtOnce, nodes.numel());
    sums =
        sums + totals_of(own.slice(0, first, end).to(data.device()), labels.slice(0, first, end));
  }
  Score score = score_from(sums);
  if (task_ == Task::Regression) return score;
  score.roc_auc = roc_auc(own, labels);
  if (task_ != Task::Link) {
    score.macro_f1 = macro_f1(own, labels);
    return score;
  }
  const auto scores_of = [&](int label) {
    return own.rows(mask_to_index(eq(labels.flatten(), label)).to(own.device()));
  };
  score.hits = hits_at(hits_k, scores_of(1), scores_of(0));
  score.mrr = mean_reciprocal_rank(scores_of(1), scores_of(0));
  return score;
}

}  // namespace edgefuse::detail
