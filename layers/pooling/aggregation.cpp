
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/pooling/aggregation.h>

namespace edgefuse {

Tensor aggregate(const Tensor& x, const Relation& relation, Aggregator aggregator) {
  if (aggregator == Aggregator::Sum) return segment_sum(x, relation);
  if (aggregator == Aggregator::Min) return segment_min(x, relation);
  if (aggregator == Aggregator::Max) return segment_max(x, relation);
  Tensor mean = segment_mean(x, relation);
  if (aggregator == Aggregator::Mean) return mean;
  Tensor variance = segment_mean(x * x, relation) - mean * mean;
  if (aggregator == Aggregator::Var) return variance;
  constexpr double kLeast = 1e-5;
  return where(variance <= kLeast, 0, sqrt(maximum(variance, kLeast)));
}

Tensor AggregationModule::operator()(const Tensor& x, const Relation& relation) {
  const Scope scope(*this);
  return scope.output(reduce(x, relation));
}

SoftmaxAggregation::SoftmaxAggregation(double t, bool learn, int64_t channels)
    : t_(learn ? Operand(parameter(
                     "t", full({detail::at_least(1, channels, "SoftmaxAggregation: channels")}, t)))
               : t) {}

Tensor SoftmaxAggregation::reduce(const Tensor& x, const Relation& relation) {
  return segment_sum(segment_softmax(x * t_, relation) * x, relation);
}

PowerMeanAggregation::PowerMeanAggregation(double p, bool learn, int64_t channels)
    : p_(learn
             ? Operand(parameter(
                   "p", full({detail::at_least(1, channels, "PowerMeanAggregation: channels")}, p)))
             : p) {
  if (p == 0) fail("PowerMeanAggregation: p must not be 0");
}

Tensor PowerMeanAggregation::reduce(const Tensor& x, const Relation& relation) {
  if (p_.is_number && p_.number == 1) return segment_mean(x, relation);
  const Operand root = p_.is_number ? Operand(1 / p_.number) : 1 / p_.tensor;
  return pow(clamp(segment_mean(pow(clamp(x, 0, 100), p_), relation), 0, 100), root);
}

MultiAggregation::MultiAggregation(const std::vector<Aggregator>& aggregators,
                                   std::optional<Aggregation> mode)
    : mode_(mode) {
  for (const Aggregator aggregator : aggregators) add<BasicAggregation>(aggregator);
}

Tensor MultiAggregation::reduce(const Tensor& x, const Relation& relation) {
  if (parts_.empty()) fail("MultiAggregation: it has no aggregations");
  std::vector<Tensor> results;
  results.reserve(parts_.size());
  for (AggregationModule* part : parts_) results.push_back((*part)(x, relation));
  if (!mode_) return cat(results, -1);
  const Tensor stacked = stack(results, -1);
  if (mode_ == Aggregation::Sum) return stacked.sum(-1);
  if (mode_ == Aggregation::Mean) return stacked.mean(-1);
  return mode_ == Aggregation::Max ? stacked.max(-1) : stacked.min(-1);
}

}  // namespace edgefuse
