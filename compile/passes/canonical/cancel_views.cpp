#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/canonical/cancel_views.h>

namespace edgefuse::detail {

Dataflow cancel_views(const Dataflow& flow) {
  const std::set<Value> variables = variables_of(flow);
  const auto can_bypass = [&](Value value, const Primitive& view) {
    return flow[value].is(view) && !variables.contains(value);
  };
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    for (Value view = value; can_bypass(view, prim::kReshape);) {
      view = flow[view].inputs[0];
      if (flow[view].type == node.type && !variables.contains(view)) return now(view);
    }
    if (!node.is(prim::kMatmul) || !can_bypass(node.inputs[1], prim::kTranspose)) return {};
    const Node& weight = flow[node.inputs[1]];
    if (weight.type.shape.size() != 2 || weight.attributes.dim == weight.attributes.other_dim)
      return {};
    Attributes flags = node.attributes;
    flags.transpose_b = !flags.transpose_b;
    return apply(prim::kMatmul, {now(node.inputs[0]), now(weight.inputs[0])}, flags);
  });
}

}  // namespace edgefuse::detail
