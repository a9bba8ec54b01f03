
#include <optional>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/factor_messages.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

/// The sum over i of x[e, i] · (h[e] Wᵀ + bias)[i, o].
struct Bilinear {
  Value x = 0;  ///< [edges, inputs, 1].
  const Node* linear = nullptr;
  std::optional<Value> bias;
};

class Factorer {
 public:
  explicit Factorer(const Dataflow& flow) : flow_(flow), uses_(use_counts(flow)) {}

  Tensor operator()(Value value, const Rebuilt& now) const {
    const Node& sum = flow_[value];
    if (!sum.is(prim::kSegment) || sum.attributes.reducer != Reducer::Sum || sum.origin.unfused)
      return {};
    const std::optional<Bilinear> form = match(sum.inputs[0]);
    if (!form || !gains(sum, *form)) return {};
    const auto total = [&](const Tensor& terms) {
      return apply(prim::kSegment, {terms, now(sum.inputs[1])}, sum.attributes).flatten(1);
    };
    const Tensor x = now(form->x).squeeze(2), h = now(form->linear->inputs[0]);
    const int64_t inputs = x.size(1), outputs = sum.width();
    const Tensor weight =
        now(form->linear->inputs[1]).transpose().reshape({h.size(1) * inputs, outputs});
    Attributes plain = form->linear->attributes;
    plain.transpose_b = false;
    Tensor result = apply(prim::kMatmul, {total(h.unsqueeze(2) * x.unsqueeze(1)), weight}, plain);
    if (!form->bias) return result;
    return result +
           apply(prim::kMatmul, {total(x), now(*form->bias).reshape({inputs, outputs})}, plain);
  }

 private:
  // The node, if it is this op and has one use. A value that gradients are taken by has two.
  const Node* only_use(Value value, const Primitive& op) const {
    return uses_[value] == 1 && flow_[value].is(op) ? &flow_[value] : nullptr;
  }

  std::optional<Bilinear> match(Value messages) const {
    const Node* reduction = only_use(messages, prim::kReduce);
    if (reduction == nullptr || reduction->attributes.dim != 1 ||
        reduction->attributes.reducer != Reducer::Sum)
      return std::nullopt;
    const Node* product = only_use(reduction->inputs[0], prim::pointwise(ScalarFn::Mul));
    if (product == nullptr || product->type.shape.size() != 3 || product->numel() == 0)
      return std::nullopt;
    const Dims column{product->rows(), product->type.shape[1], 1};
    const size_t vector = flow_[product->inputs[0]].type.shape == column ? 0 : 1;
    const Node* matrices = only_use(product->inputs[1 - vector], prim::kReshape);
    if (flow_[product->inputs[vector]].type.shape != column || matrices == nullptr ||
        matrices->type != product->type)
      return std::nullopt;

    Bilinear form{.x = product->inputs[vector]};
    Value mapped = matrices->inputs[0];
    const Dims flat{product->rows(), product->width()};
    if (const Node& biased = flow_[mapped];
        uses_[mapped] == 1 && adds_a_bias(flow_, uses_, biased)) {
      form.bias = biased.inputs[1];
      mapped = biased.inputs[0];
    }
    form.linear = only_use(mapped, prim::kMatmul);
    const bool is_linear = form.linear != nullptr && form.linear->type.shape == flat &&
                           !form.linear->origin.unfused && !form.linear->attributes.transpose_a &&
                           form.linear->attributes.transpose_b;
    return is_linear ? std::optional(form) : std::nullopt;
  }

  // Whether the linear layer then has fewer rows, and the outer products take no more memory than
  // the matrices.
  bool gains(const Node& sum, const Bilinear& form) const {
    const int64_t nodes = sum.rows().expected(), edges = form.linear->rows().expected();
    return nodes < edges && nodes * flow_[form.linear->inputs[0]].width() <= edges * sum.width();
  }

  const Dataflow& flow_;
  std::vector<int> uses_;
};

}  // namespace

Dataflow factor_messages(const Dataflow& flow) { return replace(flow, Factorer(flow)); }

}  // namespace edgefuse::detail
