#include <map>
#include <tuple>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/canonical/push_selects.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

Dims without(Dims shape, int64_t dim) {
  shape.erase(shape.begin() + dim);
  return shape;
}

class SelectPusher {
 public:
  explicit SelectPusher(const Dataflow& flow) : flow_(flow), variables_(variables_of(flow)) {}

  Tensor operator()(Value value, const Rebuilt& now) {
    const Node& slice = flow_[value];
    if (!slice.is(prim::kSlice) || slice.origin.unfused) return {};
    const Attributes& range = slice.attributes;
    const Node& input = flow_[slice.inputs[0]];
    // Floats that are also used whole would get a second sum in the backward pass.
    const bool gains =
        is_floating(input.type.dtype) ? input.is(prim::kConcat) : !input.is(ir::kInput);
    if (!gains || range.length != 1 || range.begin.varies() || input.type.shape.size() < 2 ||
        input.type.shape[range.dim].varies())
      return {};
    return reshaped(select(slice.inputs[0], range.dim, range.begin.fixed(), now), slice.type.shape);
  }

 private:
  Tensor select(Value value, int64_t dim, int64_t position, const Rebuilt& now) {
    Tensor& made = selected_[{value, dim, position}];
    if (!made.defined() && !variables_.contains(value))
      made = push(flow_[value], dim, position, now);
    if (!made.defined())
      made = reshaped(sliced(now(value), dim, position, 1), without(flow_[value].type.shape, dim));
    return made;
  }

  // Gives none if the node has to be computed first.
  Tensor push(const Node& node, int64_t dim, int64_t position, const Rebuilt& now) {
    const Dims& shape = node.type.shape;
    const auto broadcast_part = [&](Value input) {
      const Dims& own = flow_[input].type.shape;
      const int64_t own_dim = dim - std::ssize(shape) + std::ssize(own);
      if (own_dim < 0) return now(input);
      return select(input, own_dim, own[own_dim] == 1 ? 0 : position, now);
    };
    if (node.is(prim::kConcat)) return select_in_parts(node, dim, position, now);
    if (node.is(prim::kGather) && dim > 0)
      return apply(prim::kGather,
                   {select(node.inputs[0], dim, position, now), now(node.inputs[1])});
    if (is_floating(node.type.dtype)) return {};

    if (node.is(prim::kExpand))
      return expanded(broadcast_part(node.inputs[0]), without(shape, dim));
    if (node.is(prim::kTranspose) && shape.size() == 2 &&
        node.attributes.dim != node.attributes.other_dim)
      return select(node.inputs[0], 1 - dim, position, now);
    if (node.is(prim::kSlice) && node.attributes.dim == dim &&
        !flow_[node.inputs[0]].type.shape[dim].varies())
      return select(node.inputs[0], dim, node.attributes.begin.fixed() + position, now);
    if (node.kind() == Kind::Pointwise) {
      Inputs operands;
      for (const Value input : node.inputs) operands.push_back(broadcast_part(input));
      return apply(*node.op, operands, node.attributes);
    }
    if (!node.is(prim::kReshape)) return {};
    if (shape[dim] == 1) return reshaped(now(node.inputs[0]), without(shape, dim));
    const Dims& before = flow_[node.inputs[0]].type.shape;
    for (int64_t same = 0; same < std::ssize(before); ++same) {
      if (before[same] == shape[dim] && before.extent(0, same) == shape.extent(0, dim))
        return reshaped(select(node.inputs[0], same, position, now), without(shape, dim));
    }
    return {};
  }

  Tensor select_in_parts(const Node& concat, int64_t dim, int64_t position, const Rebuilt& now) {
    const int64_t joined = concat.attributes.dim;
    Inputs parts;
    for (const Value part : concat.inputs) {
      if (joined != dim) {
        parts.push_back(select(part, dim, position, now));
        continue;
      }
      const int64_t size = flow_[part].type.shape[dim].fixed();
      if (position < size) return select(part, dim, position, now);
      position -= size;
    }
    return cat(parts, joined > dim ? joined - 1 : joined);
  }

  const Dataflow& flow_;
  std::set<Value> variables_;
  std::map<std::tuple<Value, int64_t, int64_t>, Tensor> selected_;
};

}  // namespace

Dataflow push_selects(const Dataflow& flow) { return replace(flow, SelectPusher(flow)); }

}  // namespace edgefuse::detail
