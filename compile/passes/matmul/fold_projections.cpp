#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/fold_projections.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// Reading the layer's input once more must cost less than reading its output.
constexpr int64_t kLeastGrowth = 2;

class ProjectionFolder {
 public:
  explicit ProjectionFolder(const Dataflow& flow) : flow_(flow), variables_(variables_of(flow)) {}

  Tensor operator()(Value value, const Rebuilt& now) const {
    const Node& sum = flow_[value];
    if (!sum.is(prim::kReduce) || sum.attributes.reducer != Reducer::Sum || sum.origin.unfused)
      return {};
    const Node& terms = flow_[sum.inputs[0]];
    const int64_t dim = sum.attributes.dim;
    if (!terms.is(prim::pointwise(ScalarFn::Mul)) || variables_.contains(sum.inputs[0]) ||
        dim == 0 || dim + 1 != std::ssize(terms.type.shape) || terms.numel() == 0) {
      return {};
    }
    for (const size_t side : {0, 1}) {
      const Node* linear = widening_linear(terms.inputs[side], terms);
      const Value direction = terms.inputs[1 - side];
      if (linear == nullptr || !is_one_row_of(flow_[direction], terms)) continue;
      const int64_t channels = terms.type.shape.back().fixed();
      const Tensor weight =
          now(linear->inputs[1]).unflatten(0, {linear->width() / channels, channels});
      const Tensor folded = (weight * now(direction).reshape({weight.size(0), channels, 1})).sum(1);
      return reshaped(apply(prim::kMatmul, {now(linear->inputs[0]), folded}, linear->attributes),
                      sum.type.shape);
    }
    return {};
  }

 private:
  static bool is_one_row_of(const Node& row, const Node& all) {
    const Dims features(all.type.shape.begin() + 1, all.type.shape.end());
    return row.type.shape == features || row.type.shape == all.type.shape.with_rows(1);
  }

  const Node* widening_linear(Value value, const Node& terms) const {
    if (flow_[value].type != terms.type) return nullptr;
    while (flow_[value].is(prim::kReshape) && !variables_.contains(value))
      value = flow_[value].inputs[0];
    const Node& linear = flow_[value];
    if (!linear.is(prim::kMatmul) || variables_.contains(value) || linear.attributes.transpose_a ||
        !linear.attributes.transpose_b || linear.type.shape.size() != 2 ||
        linear.rows() != terms.rows()) {
      return nullptr;
    }
    const Shape weight = flow_[linear.inputs[1]].type.shape.fixed();
    return weight.size() == 2 && weight[0] >= kLeastGrowth * weight[1] &&
                   linear.rows().expected() > weight[1]
               ? &linear
               : nullptr;
  }

  const Dataflow& flow_;
  std::set<Value> variables_;
};

}  // namespace

Dataflow fold_projections(const Dataflow& flow) { return replace(flow, ProjectionFolder(flow)); }

}  // namespace edgefuse::detail
