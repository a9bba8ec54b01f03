#pragma once

#include <optional>
#include <string>
#include <vector>

#include <edgefuse/core/module/module.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

/// Std is 0 where the variance is at most 1e-5, as in PyG.
enum class Aggregator : uint8_t { Sum, Mean, Min, Max, Var, Std };

/// [elements, channels] to [segments, channels]. An empty segment gives 0.
Tensor aggregate(const Tensor& x, const Relation& relation, Aggregator aggregator);

/// Makes one row of many: aggr(messages, graph.targets()), or as pooling, aggr(x, batch).
class AggregationModule : public GraphwiseModule {
 public:
  Tensor operator()(const Tensor& x, const Relation& relation);
  Tensor forward(const Tensor& x, const Membership& batch) final {
    return reduce(x, batch.relation(x));
  }
  using GraphwiseModule::forward;
  using Module::operator();

 protected:
  virtual Tensor reduce(const Tensor& x, const Relation& relation) = 0;
};

/// One that has no parameters.
class BasicAggregation : public AggregationModule {
 public:
  explicit BasicAggregation(Aggregator aggregator) : aggregator_(aggregator) {}

 private:
  Tensor reduce(const Tensor& x, const Relation& relation) override {
    return aggregate(x, relation, aggregator_);
  }

  Aggregator aggregator_;
};

class StdAggregation : public BasicAggregation {
 public:
  StdAggregation() : BasicAggregation(Aggregator::Std) {}
};

/// Σ_i softmax(t x)_i ⊙ x_i. If t is learned, each of `channels` may have its own.
class SoftmaxAggregation : public AggregationModule {
 public:
  explicit SoftmaxAggregation(double t = 1, bool learn = false, int64_t channels = 1);

 private:
  Tensor reduce(const Tensor& x, const Relation& relation) override;

  Operand t_;
};

/// mean(x^p)^(1 / p). Unless p is fixed at 1, both bases are held within [0, 100].
class PowerMeanAggregation : public AggregationModule {
 public:
  explicit PowerMeanAggregation(double p = 1, bool learn = false, int64_t channels = 1);

 private:
  Tensor reduce(const Tensor& x, const Relation& relation) override;

  Operand p_;
};

/// Several at once, named "aggrs.0", ... Their results are concatenated, or reduced by `mode`.
class MultiAggregation : public AggregationModule {
 public:
  explicit MultiAggregation(const std::vector<Aggregator>& aggregators,
                            std::optional<Aggregation> mode = {});

  /// Builds one more, such as a SoftmaxAggregation.
  template <class T, class... Args>
  T& add(Args&&... args) {
    T& part = child<T>("aggrs." + std::to_string(parts_.size()), std::forward<Args>(args)...);
    parts_.push_back(&part);
    return part;
  }

 private:
  Tensor reduce(const Tensor& x, const Relation& relation) override;

  std::optional<Aggregation> mode_;
  std::vector<AggregationModule*> parts_;
};

}  // namespace edgefuse
