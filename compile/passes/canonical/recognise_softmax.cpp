#include <limits>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/canonical/recognise_softmax.h>

namespace edgefuse::detail {
namespace {

class SoftmaxFinder {
 public:
  explicit SoftmaxFinder(const Dataflow& flow) : flow_(flow), variables_(variables_of(flow)) {}

  Tensor operator()(Value value, const Rebuilt& now) const {
    const Node& quotient = flow_[value];
    if (!quotient.is(prim::pointwise(ScalarFn::Div)) || quotient.origin.unfused) return {};
    const Node* weights = as(quotient.inputs[0], prim::pointwise(ScalarFn::Exp));
    const Node* totals = as(quotient.inputs[1], prim::kGather);
    if (weights == nullptr || totals == nullptr) return {};
    const Value index = totals->inputs[1];
    const Node* sum = reduction(without_epsilon(totals->inputs[0]), index, Reducer::Sum);
    const Node* shifted = as(weights->inputs[0], prim::pointwise(ScalarFn::Sub));
    if (sum == nullptr || sum->inputs[SegmentTerms] != quotient.inputs[0] || shifted == nullptr)
      return {};
    const Value scores = shifted->inputs[0];
    const Node* peaks = as(shifted->inputs[1], prim::kGather);
    if (peaks == nullptr || peaks->inputs[1] != index) return {};
    const Node* peak = reduction(undetached(peaks->inputs[0]), index, Reducer::Max);
    if (peak == nullptr || undetached(peak->inputs[SegmentTerms]) != scores) return {};
    return apply(prim::kSegmentSoftmax, {now(scores), now(index)},
                 {.segments = sum->attributes.segments});
  }

 private:
  const Node* as(Value value, const Primitive& op) const {
    return flow_[value].is(op) && !variables_.contains(value) ? &flow_[value] : nullptr;
  }

  const Node* reduction(Value value, Value index, Reducer reducer) const {
    const Node* node = as(value, prim::kSegment);
    const bool fits = node != nullptr && node->attributes.reducer == reducer &&
                      node->inputs[SegmentIndex] == index;
    return fits ? node : nullptr;
  }

  Value undetached(Value value) const {
    while (flow_[value].is(prim::kDetach)) value = flow_[value].inputs[0];
    return value;
  }

  // A segment's sum is at least 1, so adding so little changes no bit of it.
  Value without_epsilon(Value value) const {
    const Node* sum = as(value, prim::pointwise(ScalarFn::Add));
    if (sum == nullptr) return value;
    const Node& term = flow_[sum->inputs[1]];
    const double unit = sum->type.dtype == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                          : std::numeric_limits<float>::epsilon();
    const bool is_lost = term.is(prim::kFull) && term.type.shape.empty() &&
                         term.attributes.value >= 0 && term.attributes.value < unit / 2;
    return is_lost ? sum->inputs[0] : value;
  }

  const Dataflow& flow_;
  std::set<Value> variables_;
};

}  // namespace

Dataflow recognise_softmax(const Dataflow& flow) { return replace(flow, SoftmaxFinder(flow)); }

}  // namespace edgefuse::detail
