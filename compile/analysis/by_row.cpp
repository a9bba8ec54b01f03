#include <edgefuse/compile/analysis/by_row.h>

namespace edgefuse::detail {

bool follows_a_relation(const Node& node) {
  return node.is(prim::kGather) || node.is(prim::kSegmentSoftmax) ||
         (node.is(prim::kSegment) && !gives_position(node.attributes.reducer));
}

bool works_by_row(const Dataflow& flow, const Node& node) {
  const Attributes& attributes = node.attributes;
  switch (node.kind()) {
    case Kind::Pointwise:
    case Kind::Detach:
    case Kind::Expand:
      return true;
    case Kind::Reshape:
      return flow[node.inputs[0]].rows() == node.rows();
    case Kind::Transpose:
      return attributes.dim != 0 && attributes.other_dim != 0;
    case Kind::Slice:
    case Kind::Concat:
    case Kind::Reduce:
      return attributes.dim != 0;
    default:
      return node.is(prim::kMatmul) && !attributes.transpose_a;
  }
}

bool shares_rows(const Dataflow& flow, const Node& node, size_t input) {
  const Node& operand = flow[node.inputs[input]];
  if (node.is(prim::kMatmul)) return input == 0;
  const bool broadcasts = node.kind() == Kind::Pointwise || node.is(prim::kExpand);
  return !broadcasts ||
         (operand.type.shape.size() == node.type.shape.size() && operand.rows() == node.rows());
}

Tensor with_fewer_rows(Node node, const Size& rows, const std::function<Tensor(size_t)>& input,
                       Builder& builder) {
  node.type.shape.front() = rows;
  if (!node.attributes.shape.empty()) node.attributes.shape = node.type.shape;
  for (size_t i = 0; i < node.inputs.size(); ++i) node.inputs[i] = builder.value_of(input(i));
  return builder.handle(builder.add(std::move(node)));
}

}  // namespace edgefuse::detail
