#include <algorithm>

#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/split_joined_inputs.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {

Dataflow split_joined_inputs(const Dataflow& flow, const Target& target) {
  constexpr int64_t kLeastPartWidth = 32;
  const std::set<Value> variables = variables_of(flow);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& matmul = flow[value];
    if (!matmul.is(prim::kMatmul) || matmul.attributes.transpose_a || matmul.origin.unfused ||
        matmul.type.dtype != DType::Float32 || flow.serves_requests)
      return {};
    const Node& joined = flow[matmul.inputs[0]];
    const Dims& weight_shape = flow[matmul.inputs[1]].type.shape;
    const auto suits = [&](Value part) {
      const Attributes gradient{.transpose_a = true, .precision = matmul.attributes.precision};
      return flow[part].width() >= kLeastPartWidth &&
             suits_a_tile(gradient, joined.rows().expected(), matmul.width(), flow[part].width(),
                          target);
    };
    if (!joined.is(prim::kConcat) || joined.inputs.size() != 2 || joined.type.shape.size() != 2 ||
        joined.attributes.dim != 1 || weight_shape.size() != 2 || weight_shape.varies() ||
        variables.contains(matmul.inputs[0]) || !std::ranges::all_of(joined.inputs, suits))
      return {};

    const auto term = [&](Value part, int64_t begin) {
      const Tensor weight =
          now(matmul.inputs[1])
              .slice(matmul.attributes.transpose_b ? 1 : 0, begin, begin + flow[part].width());
      return apply(prim::kMatmul, {now(part), weight}, matmul.attributes);
    };
    const Tensor first = term(joined.inputs[0], 0);
    return first + term(joined.inputs[1], flow[joined.inputs[0]].width());
  });
}

}  // namespace edgefuse::detail
