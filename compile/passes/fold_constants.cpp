#include <vector>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

Tensor evaluate(const Dataflow& flow, const Node& node, Assumptions& assumptions) {
  Inputs inputs;
  for (const Value input : node.inputs) {
    inputs.push_back(flow[input].is(ir::kInput) ? assumptions.fix(flow, input)
                                                : evaluate(flow, flow[input], assumptions));
  }
  return apply(*node.op, inputs, node.attributes);
}

bool is_foldable(const Dataflow& flow, const Node& node, const Assumptions& assumptions) {
  if (node.op->opaque || node.kind() == Kind::Internal || node.kind() == Kind::Random ||
      is_view(node.kind()) || row_width(node.type.shape) > 1 || flow.varies(node.rows())) {
    return false;
  }
  bool reads_data = false;
  for (const Value input : node.inputs) {
    if (flow.varies(flow[input].rows())) return false;
    const Value root = strip_views(flow, input);
    if (flow[root].is_a_formula()) continue;
    if (!assumptions.could_fix(flow, root)) return false;
    reads_data = true;
  }
  return reads_data;
}

}  // namespace

Dataflow fold_constants(const Dataflow& flow, Assumptions& assumptions) {
  Dataflow folded = rewrite(flow, [&](Builder& builder, Node node) {
    if (!is_foldable(builder.flow, node, assumptions)) return builder.add(std::move(node));
    const TraceScope eagerly(nullptr);
    const NoGrad no_grad;
    const Tensor value = evaluate(builder.flow, node, assumptions);
    if (node.is(prim::kCheck)) value.device().synchronize();  // Its error must not be lost.
    return builder.constant(value);
  });
  std::erase_if(folded.checks, [&](Value check) { return !folded[check].is(prim::kCheck); });
  return without_dead_code(folded);
}

}  // namespace edgefuse::detail
