#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/decompose.h>

namespace edgefuse::detail {

Dataflow decompose(const Dataflow& flow) {
  return rewrite(flow, [](Builder& builder, Node node) {
    if (node.is(prim::kDetach) || node.is(ir::kVariable)) return node.inputs[0];
    if (node.kind() != Kind::Composite) return builder.add(std::move(node));
    const Inputs inputs = builder.handles(node.inputs);
    return builder.value_of(node.op->decompose({*node.op, inputs, node.attributes}));
  });
}

}  // namespace edgefuse::detail
