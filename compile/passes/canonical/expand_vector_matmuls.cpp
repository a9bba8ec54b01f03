#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/canonical/expand_vector_matmuls.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {

Dataflow expand_vector_matmuls(const Dataflow& flow) {
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    if (!node.is(prim::kBatchedMatmul) || node.origin.unfused || node.type.shape.size() != 3 ||
        node.attributes.transpose_a || node.attributes.transpose_b)
      return {};
    const Tensor a = now(node.inputs[0]), b = now(node.inputs[1]);
    const Dims& shape = node.type.shape;
    const Size& inner = dims_of(a)[2];
    if (shape[1] == 1) return (reshaped(a, {shape[0], inner, 1}) * b).sum(1, true);
    if (shape[2] == 1) return (a * reshaped(b, {shape[0], 1, inner})).sum(2, true);
    return {};
  });
}

}  // namespace edgefuse::detail
