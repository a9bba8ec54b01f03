#include <utility>
#include <vector>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/remove_empties.h>

namespace edgefuse::detail {

Dataflow remove_empties(const Dataflow& flow) {
  return rewrite(flow, [](Builder& builder, Node node) {
    const auto is_empty = [&](Value input) { return builder.flow[input].numel() == 0; };
    if (node.is(ir::kInput)) return builder.add(std::move(node));
    if (node.numel() == 0) return builder.full(node.type, 0);
    if (node.kind() == Kind::Concat) std::erase_if(node.inputs, is_empty);
    const bool reduces =
        node.is(prim::kReduce) || node.is(prim::kSegment) || node.is(prim::kMatmul);
    if (reduces && is_empty(node.inputs[0])) {
      return builder.full(node.type, gives_position(node.attributes.reducer) ? -1 : 0);
    }
    return node.kind() == Kind::Concat && node.inputs.size() == 1 ? node.inputs[0]
                                                                  : builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
