#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/fold_biases.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>

namespace edgefuse::detail {

Dataflow fold_biases(const Dataflow& flow) {
  const std::vector<int> uses = use_counts(flow);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& sum = flow[value];
    if (!adds_a_bias(flow, uses, sum) || sum.origin.unfused) return {};
    const Node& matmul = flow[sum.inputs[0]];
    const Node& bias = flow[sum.inputs[1]];
    if (!matmul_sizes(flow, matmul) || matmul.inputs.size() > 2 || bias.is_a_formula()) return {};
    return apply(prim::kMatmul, {now(matmul.inputs[0]), now(matmul.inputs[1]), now(sum.inputs[1])},
                 matmul.attributes);
  });
}

}  // namespace edgefuse::detail
