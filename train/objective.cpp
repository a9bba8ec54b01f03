#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/objective.h>

namespace edgefuse::detail {

std::pair<Tensor, Tensor> target_moments(const Dataset& data) {
  const Tensor y = data.y.rows(data.train).to(DType::Float64);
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
  if (task_ == Task::MultiLabel) return binary_cross_entropy_with_logits(outputs, labels, weights_);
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

}  // namespace edgefuse::detail
