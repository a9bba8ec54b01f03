#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/attach_csr.h>

namespace edgefuse::detail {
namespace {

Csr find_csr(Builder& builder, Value index, const Size& segments) {
  const Dataflow& flow = builder.flow;
  return csr_of(flow.is_constant(index) && !segments.varies() ? flow.source_of(index)->tensor
                                                              : builder.handle(index),
                segments);
}

}  // namespace

Dataflow attach_csr(const Dataflow& flow) {
  std::map<std::pair<Value, std::string>, Csr> csrs;
  return rewrite(flow, [&](Builder& builder, Node node) {
    if (node.is(prim::kSegment)) {
      Csr& csr = csrs[{node.inputs[SegmentIndex], node.rows().name()}];
      if (!csr.permutation.defined())
        csr = find_csr(builder, node.inputs[SegmentIndex], node.rows());
      node.inputs.push_back(builder.value_of(csr.permutation));
      node.inputs.push_back(builder.value_of(csr.row_pointers));
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
