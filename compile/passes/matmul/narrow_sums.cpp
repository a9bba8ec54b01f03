#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/narrow_sums.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

/// Σ weight · x[source] over the edges of each target.
struct NeighbourSum {
  Value x = 0;
  std::optional<Value> weight;
  int64_t groups = 1;  ///< Of features, each with a weight of its own.
  const Node* gather = nullptr;
  const Node* sum = nullptr;
};

class Narrower {
 public:
  Narrower(const Dataflow& flow, Weights weights)
      : flow_(flow), weights_(weights), uses_(use_counts(flow)) {}

  Tensor operator()(Value value, const Rebuilt& now) const {
    if (flow_[value].is(prim::kSegment)) return sum_first(value, now);
    return is_linear(flow_[value]) ? linear_first(flow_[value], now) : Tensor();
  }

 private:
  bool is_linear(const Node& node) const {
    return node.is(prim::kMatmul) && !node.attributes.transpose_a && !node.origin.unfused &&
           node.type.shape.size() == 2 && node.numel() != 0 && flow_[node.inputs[0]].numel() != 0;
  }

  int64_t width(Value value) const { return flow_[value].width(); }

  // Looks through the reshapes that keep rows, and that nothing else uses.
  Value behind(Value value) const {
    while (uses_[value] == 1 && flow_[value].is(prim::kReshape) &&
           !flow_[flow_[value].inputs[0]].type.shape.empty() &&
           flow_[flow_[value].inputs[0]].rows() == flow_[value].rows()) {
      value = flow_[value].inputs[0];
    }
    return value;
  }

  bool is_only_for_this(Value value, const Primitive& op) const {
    return uses_[value] == 1 && flow_[value].is(op);
  }

  // Whether the operand is one number for each row of the result, and the other has all the rest.
  bool scales_rows(const Node& result, size_t operand) const {
    const Node& scale = flow_[result.inputs[operand]];
    return scale.type.shape.size() == result.type.shape.size() && scale.rows() == result.rows() &&
           scale.width() == 1 && flow_[result.inputs[1 - operand]].type == result.type;
  }

  // Likewise, one for each group of a row's features.
  bool scales_groups(const Node& result, size_t operand) const {
    const Dims& shape = result.type.shape;
    return shape.size() == 3 && flow_[result.inputs[1 - operand]].type == result.type &&
           flow_[result.inputs[operand]].type.shape == Dims{shape[0], shape[1], 1};
  }

  std::optional<NeighbourSum> match(Value value) const {
    NeighbourSum found{.sum = &flow_[value]};
    if (found.sum->attributes.reducer != Reducer::Sum || found.sum->origin.unfused)
      return std::nullopt;
    Value messages = behind(found.sum->inputs[0]);
    if (is_only_for_this(messages, prim::pointwise(ScalarFn::Mul))) {
      const Node& product = flow_[messages];
      const auto scales = [&](size_t i) {
        return weights_ == Weights::ByEdge ? scales_rows(product, i) : scales_groups(product, i);
      };
      const size_t weight = scales(0) ? 0 : 1;
      if (!scales(weight)) return std::nullopt;
      found.weight = product.inputs[weight];
      found.groups = width(*found.weight);
      messages = behind(product.inputs[1 - weight]);
    }
    if (!is_only_for_this(messages, prim::kGather) ||
        (weights_ == Weights::ByGroup && found.groups == 1))
      return std::nullopt;
    found.gather = &flow_[messages];
    found.x = behind(found.gather->inputs[0]);
    return found;
  }

  // With other counts, the linear layer would have more rows to work on, or the sum too few to
  // matter.
  bool keeps_its_rows(const NeighbourSum& pattern) const {
    const int64_t nodes = flow_[pattern.x].rows().expected();
    return nodes == pattern.sum->rows().expected() && nodes < pattern.gather->rows().expected();
  }

  // As in a sampled graph: most sources have one edge, so even a wider sum costs less than the
  // linear layer.
  bool condenses_its_rows(const NeighbourSum& pattern) const {
    const int64_t sources = flow_[pattern.x].rows().expected();
    return 2 * pattern.sum->rows().expected() <= sources &&
           pattern.gather->rows().expected() <= 2 * sources;
  }

  // Each group then has a sum as wide as the layer's input, which must not be much wider. And
  // cuBLAS does not split the sums of a batch, so the weight's gradient alone must fill the GPU.
  bool condenses_each_group(const NeighbourSum& pattern, const Node& linear) const {
    constexpr int64_t kLeastWidth = 2048, kAligned = 4;
    const int64_t inputs = width(linear.inputs[0]), outputs = linear.width() / pattern.groups;
    const Size sources = linear.rows(), targets = pattern.sum->rows();
    return linear.attributes.transpose_b && linear.attributes.precision != Precision::Bf16 &&
           linear.width() >= kLeastWidth && inputs % kAligned == 0 && outputs % kAligned == 0 &&
           !sources.varies() && !targets.varies() && targets != 0 &&
           2 * targets.fixed() <= sources.fixed() && inputs <= 2 * outputs &&
           pattern.gather->rows().expected() <= 4 * sources.fixed();
  }

  static Tensor as_matrix(const Tensor& x) { return reshaped(x, {rows_of(x), dims_of(x).width()}); }

  static Tensor sum_of(const Tensor& x, const NeighbourSum& pattern, const Rebuilt& now) {
    Tensor messages = apply(prim::kGather, {x, now(pattern.gather->inputs[1])});
    if (pattern.groups > 1) {
      messages = now(*pattern.weight) * messages.unsqueeze(1);
    } else if (pattern.weight) {
      messages = as_matrix(now(*pattern.weight)) * messages;
    }
    return apply(prim::kSegment, {messages, now(pattern.sum->inputs[1])}, pattern.sum->attributes);
  }

  Tensor sum_first(Value value, const Rebuilt& now) const {
    const std::optional<NeighbourSum> pattern = match(value);
    if (!pattern || uses_[pattern->x] != 1) return {};
    const Node& linear = flow_[pattern->x];
    if (!is_linear(linear)) return {};
    if (pattern->groups > 1) {
      if (!condenses_each_group(*pattern, linear)) return {};
      const Tensor sums = sum_of(now(linear.inputs[0]), *pattern, now);
      const Tensor blocks = now(linear.inputs[1]).unflatten(0, {pattern->groups, -1});
      return reshaped(apply(prim::kBlockMatmul, {sums, blocks}, linear.attributes),
                      flow_[value].type.shape);
    }
    const bool narrows = width(linear.inputs[0]) < width(pattern->x) && keeps_its_rows(*pattern);
    if (!narrows && !condenses_its_rows(*pattern)) return {};
    const Tensor sum = sum_of(now(linear.inputs[0]), *pattern, now);
    return reshaped(apply(prim::kMatmul, {sum, now(linear.inputs[1])}, linear.attributes),
                    flow_[value].type.shape);
  }

  Tensor linear_first(const Node& linear, const Rebuilt& now) const {
    Value sum = behind(linear.inputs[0]);
    std::optional<Value> count;
    if (is_only_for_this(sum, prim::pointwise(ScalarFn::Div)) && scales_rows(flow_[sum], 1)) {
      count = flow_[sum].inputs[1];
      sum = behind(flow_[sum].inputs[0]);
    }
    if (!is_only_for_this(sum, prim::kSegment) || linear.width() >= width(sum)) return {};
    const std::optional<NeighbourSum> pattern = match(sum);
    if (!pattern || pattern->groups > 1 || !keeps_its_rows(*pattern)) return {};
    const Tensor mapped = apply(prim::kMatmul, {as_matrix(now(pattern->x)), now(linear.inputs[1])},
                                linear.attributes);
    const Tensor total = sum_of(mapped, *pattern, now);
    return count ? total / as_matrix(now(*count)) : total;
  }

  const Dataflow& flow_;
  Weights weights_;
  std::vector<int> uses_;
};

}  // namespace

// Each round moves a linear layer past one sum, so several hops take several rounds.
Dataflow narrow_sums(const Dataflow& flow, Weights weights) {
  const Narrower narrower(flow, weights);
  bool moved = false;
  const Dataflow next = replace(flow, [&](Value value, const Rebuilt& now) {
    Tensor other = narrower(value, now);
    moved = moved || other.defined();
    return other;
  });
  return moved ? narrow_sums(next, weights) : next;
}

}  // namespace edgefuse::detail
