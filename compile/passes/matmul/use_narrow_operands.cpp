#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/use_narrow_operands.h>

namespace edgefuse::detail {

Dataflow use_narrow_operands(const Dataflow& flow) {
  return rewrite(flow, [](Builder& builder, Node node) {
    const auto widened_from = [&](Value operand) {
      const Node& data = builder.flow[strip_views(builder.flow, operand)];
      return (data.is(prim::pointwise(ScalarFn::Cast)) ? builder.flow[data.inputs[0]] : data)
          .type.dtype;
    };
    if (node.is(prim::kMatmul) && node.type.dtype == DType::Float32) {
      const DType a = widened_from(node.inputs[0]), b = widened_from(node.inputs[1]);
      if (is_half(a) && is_half(b))
        node.attributes.precision =
            promote_types(a, b) == DType::BFloat16 ? Precision::Bf16 : Precision::Tf32;
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
