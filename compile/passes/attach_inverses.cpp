#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/attach_inverses.h>

namespace edgefuse::detail {
namespace {

Inverse find_inverse(Builder& builder, Value index, int64_t segments) {
  const Dataflow& flow = builder.flow;
  return inverse_of(flow.is_constant(index) ? flow.source_of(index)->tensor : builder.handle(index),
                    segments);
}

}  // namespace

Dataflow attach_inverses(const Dataflow& flow) {
  std::map<std::pair<Value, int64_t>, Inverse> inverses;
  return rewrite(flow, [&](Builder& builder, Node node) {
    if (node.is(prim::kSegment)) {
      Inverse& inverse = inverses[{node.inputs[SegmentIndex], node.rows()}];
      if (!inverse.order.defined())
        inverse = find_inverse(builder, node.inputs[SegmentIndex], node.rows());
      node.inputs.push_back(builder.value_of(inverse.order));
      node.inputs.push_back(builder.value_of(inverse.offsets));
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
