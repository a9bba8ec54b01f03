#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

Tensor rows_at(const Tensor& x, const Tensor& places) {
  return apply(prim::kGather, {x, places.to(DType::Int32)});
}

Tensor slice_of_rows(const Tensor& x, const Attributes& range) {
  const Tensor places = positions(range.length, x.device());
  return rows_at(x, range.begin == 0 ? places : places + row_count(range.begin));
}

// Outside its own range a part gives its first row, for which even an empty buffer has room.
Tensor joined_rows(Builder& builder, const Node& node) {
  const Tensor places = positions(node.rows(), node.type.device);
  const Dims column = Dims(node.type.shape.size(), 1).with_rows(node.rows());
  Tensor result;
  Size end;
  for (const Value input : node.inputs) {
    const Node part = builder.flow[input];  // A copy, since ops append to the nodes.
    if (part.rows() == 0) continue;
    const Size begin = std::exchange(end, end + part.rows());
    Tensor inside = places < row_count(end);
    if (begin != 0) inside = inside & (places >= row_count(begin));
    const Tensor rows =
        part.is(prim::kFull)
            ? filled(node.type.shape, part.attributes.value, {node.type.dtype, node.type.device})
            : rows_at(builder.handle(input), where(inside, places - row_count(begin), 0));
    result = result.defined() ? where(reshaped(inside, column), rows, result) : rows;
  }
  return result;
}

}  // namespace

Dataflow decompose(const Dataflow& flow) {
  return rewrite(flow, [](Builder& builder, Node node) {
    if (node.is(prim::kDetach) || node.is(ir::kVariable)) return node.inputs[0];
    const Inputs inputs = builder.handles(node.inputs);
    const bool along_rows = node.attributes.dim == 0;
    if (node.is(prim::kSlice) && along_rows &&
        (node.rows().varies() || rows_of(inputs[0]).varies()))
      return builder.value_of(slice_of_rows(inputs[0], node.attributes));
    if (node.is(prim::kConcat) && along_rows && node.rows().varies())
      return builder.value_of(joined_rows(builder, node));
    if (node.kind() != Kind::Composite) return builder.add(std::move(node));
    return builder.value_of(node.op->decompose({*node.op, inputs, node.attributes}));
  });
}

}  // namespace edgefuse::detail
