#include <edgefuse/compile/passes/matmul/matmul_sizes.h>

namespace edgefuse::detail {

std::optional<MatmulSizes> matmul_sizes(const Dataflow& flow, const Node& node) {
  const auto is_matrix = [&](Value input) { return flow[input].type.shape.size() == 2; };
  if (!node.is(prim::kMatmul) || node.origin.unfused || !is_matrix(node.inputs[0]) ||
      !is_matrix(node.inputs[1]))
    return std::nullopt;
  return MatmulSizes{node.type.shape[0], node.type.shape[1],
                     flow[node.inputs[0]].type.shape[node.attributes.transpose_a ? 0 : 1]};
}

}  // namespace edgefuse::detail
