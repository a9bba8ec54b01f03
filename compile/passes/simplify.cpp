#include <algorithm>
#include <map>
#include <optional>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/simplify.h>

namespace edgefuse::detail {
namespace {

class Simplifier {
 public:
  Value add(Builder& builder, Node node) {
    builder_ = &builder;
    return add(std::move(node));
  }

 private:
  const Node& at(Value value) const { return builder_->flow[value]; }

  Value add(Node node) {
    if (const auto simpler = identity_for(node)) return *simpler;
    if (node.op->opaque) return builder_->add(std::move(node));
    auto& alike = seen_[{node.op, node.inputs}];
    for (const Value earlier : alike) {
      if (at(earlier).attributes == node.attributes &&
          at(earlier).origin.unfused == builder_->origin.unfused &&
          (node.is(ir::kInput) || at(earlier).origin.recomputed == builder_->origin.recomputed))
        return earlier;
    }
    return alike.emplace_back(builder_->add(std::move(node)));
  }

  Value fill(const TensorType& type, double number) {
    return add({&prim::kFull,
                {},
                {.shape = type.shape, .dtype = type.dtype, .device = type.device, .value = number},
                type});
  }

  Value view(const Primitive& op, Value input, const TensorType& type) {
    return add({&op, {input}, {.shape = type.shape}, type});
  }

  bool is_filled_with(Value value, double number) const {
    return at(value).is(prim::kFull) && at(value).attributes.value == number;
  }

  std::optional<Value> identity_for(Node& node) {
    if (node.is(prim::kFull) || node.is(ir::kInput)) return std::nullopt;
    if (is_view(node.kind())) return simplify_view(node);
    if (node.kind() == Kind::Pointwise) return simplify_pointwise(node);
    if (node.is(prim::kReduce) || node.is(prim::kMatmul)) {
      return simplify_reduction(node);
    }
    return std::nullopt;
  }

  std::optional<Value> simplify_view(Node& node) {
    const Node& input = at(node.inputs[0]);
    if (input.is(prim::kFull)) return fill(node.type, input.attributes.value);
    const bool repeats = node.op == input.op && (node.is(prim::kReshape) || node.is(prim::kExpand));
    if (repeats) node.inputs = input.inputs;
    if (!node.is(prim::kTranspose) && node.type == at(node.inputs[0]).type) return node.inputs[0];
    return std::nullopt;
  }

  // The parts of a concatenation that are not zeros, by where they begin.
  void add_parts(const Node& concat, std::multimap<int64_t, Value>& parts) const {
    int64_t begin = 0;
    for (const Value part : concat.inputs) {
      if (!is_filled_with(part, 0)) parts.emplace(begin, part);
      begin += at(part).type.shape[concat.attributes.dim].fixed();
    }
  }

  // The gradients of slices that do not overlap add up to one concatenation.
  std::optional<Value> join_disjoint(const Node& sum) {
    const Node first = at(sum.inputs[0]),
               second = at(sum.inputs[1]);  // Copies, since the nodes grow.
    if (!first.is(prim::kConcat) || !second.is(prim::kConcat) || first.type != second.type ||
        first.attributes.dim != second.attributes.dim)
      return std::nullopt;
    std::multimap<int64_t, Value> parts;
    add_parts(first, parts);
    add_parts(second, parts);
    const int64_t dim = first.attributes.dim;
    Node joined{&prim::kConcat, {}, first.attributes, first.type};
    int64_t end = 0;
    const auto add_zeros_up_to = [&](int64_t begin) {
      TensorType gap = first.type;
      gap.shape[dim] = begin - end;
      if (begin > end) joined.inputs.push_back(fill(gap, 0));
    };
    for (const auto& [begin, part] : parts) {
      if (begin < end) return std::nullopt;
      add_zeros_up_to(begin);
      joined.inputs.push_back(part);
      end = begin + at(part).type.shape[dim].fixed();
    }
    add_zeros_up_to(first.type.shape[dim].fixed());
    return add(std::move(joined));
  }

  std::optional<Value> simplify_pointwise(const Node& node) {
    const ScalarFn function = node.op->function;
    const Value first = node.inputs.front();
    const Value last = node.inputs.back();
    if (function == ScalarFn::Cast && node.type == at(first).type) return first;
    // Widening a 16-bit value and rounding it again changes nothing.
    if (function == ScalarFn::Cast && is_half(node.type.dtype) && at(first).op == node.op &&
        at(first).type.dtype == DType::Float32 && at(at(first).inputs[0]).type == node.type)
      return at(first).inputs[0];
    if (function == ScalarFn::Add) return join_disjoint(node);
    if (function == ScalarFn::Neg && at(first).op == node.op) return at(first).inputs[0];
    if ((function == ScalarFn::Mul || function == ScalarFn::Div) && is_filled_with(last, 1)) {
      return view(prim::kExpand, first, node.type);
    }
    if (function == ScalarFn::Mul && is_filled_with(first, 1)) {
      return view(prim::kExpand, last, node.type);
    }
    return std::nullopt;
  }

  std::optional<Value> simplify_reduction(Node& node) {
    const bool positions = gives_position(node.attributes.reducer);
    if (node.is(prim::kReduce) && at(node.inputs[0]).numel() == node.numel()) {
      return positions ? fill(node.type, 0) : view(prim::kReshape, node.inputs[0], node.type);
    }
    if (node.is(prim::kMatmul)) {
      absorb_transpose(node.inputs[0], node.attributes.transpose_a);
      absorb_transpose(node.inputs[1], node.attributes.transpose_b);
    }
    return std::nullopt;
  }

  void absorb_transpose(Value& operand, bool& transposed) const {
    const Node& node = at(operand);
    if (!node.is(prim::kTranspose) || node.type.shape.size() != 2 ||
        node.attributes.dim == node.attributes.other_dim)
      return;
    operand = node.inputs[0];
    transposed = !transposed;
  }

  Builder* builder_ = nullptr;
  std::map<std::pair<const Primitive*, std::vector<Value>>, std::vector<Value>> seen_;
};

}  // namespace

Dataflow simplify(const Dataflow& flow) {
  Simplifier simplifier;
  return rewrite(
      flow, [&](Builder& builder, Node node) { return simplifier.add(builder, std::move(node)); });
}

Dataflow simplify_indices(const Dataflow& flow) {
  Simplifier simplifier;
  return rewrite(flow, [&](Builder& builder, Node node) {
    const bool is_an_index = !is_floating(node.type.dtype) && node.kind() != Kind::Library;
    return is_an_index ? simplifier.add(builder, std::move(node)) : builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
