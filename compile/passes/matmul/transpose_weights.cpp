#include <algorithm>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>
#include <edgefuse/compile/passes/matmul/transpose_weights.h>

namespace edgefuse::detail {

Dataflow transpose_weights(const Dataflow& flow) {
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    const std::optional<MatmulSizes> sizes = matmul_sizes(flow, node);
    Attributes flags = node.attributes;
    if (!sizes || flags.precision != Precision::Tf32 || flags.transpose_a || flags.transpose_b ||
        sizes->m.expected() < 4 * std::max(sizes->n.fixed(), sizes->k.fixed())) {
      return {};
    }
    Inputs inputs;
    for (const Value input : node.inputs) inputs.push_back(now(input));
    inputs[1] = inputs[1].transpose();
    flags.transpose_b = true;
    return apply(prim::kMatmul, inputs, flags);
  });
}

}  // namespace edgefuse::detail
