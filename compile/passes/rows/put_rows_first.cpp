#include <algorithm>
#include <numeric>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/rows/put_rows_first.h>
#include <edgefuse/compile/passes/rows/stored_matmul.h>
#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/core/ops/shapes.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

Dims varying_dims(Dims shape) {
  std::erase_if(shape, std::not_fn(&Size::varies));
  return shape;
}

Dims reordered(const Dims& shape, const Order& order) {
  Dims sizes;
  for (const int64_t dim : order) sizes.push_back(shape[dim]);
  return sizes;
}

// Which of the varying dimensions `dim` is.
int64_t varying_dim(const Dims& shape, int64_t dim) { return dim + 1 - stored_dim(shape, dim); }

// Along one dimension, of row-major positions. Float64 divides numbers of 31 bits exactly.
Tensor coordinate(const Tensor& places, const Dims& shape, int64_t dim) {
  const auto quotient = [&](int64_t first) {
    const Size divisor = shape.extent(first, std::ssize(shape));
    return divisor == 1 ? places
                        : (places.to(DType::Float64) / row_count(divisor)).to(DType::Int64);
  };
  return dim == 0 ? quotient(1) : quotient(dim + 1) - quotient(dim) * row_count(shape[dim]);
}

// For each position in `shape`, that in an array which has only these dimensions of it.
Tensor projection(const Dims& shape, const Order& dims, Device device) {
  const Tensor places = positions(shape.numel(), device);
  Tensor index;
  for (const int64_t dim : dims) {
    const Tensor along = coordinate(places, shape, dim);
    index = index.defined() ? index * row_count(shape[dim]) + along : along;
  }
  return index.to(DType::Int32);
}

// The rows of `x` stand for those dimensions of `shape`, and the result's for all of it.
Tensor spread(const Tensor& x, const Order& dims, const Dims& shape) {
  if (dims.empty() || (dims.size() == shape.size() && std::ranges::is_sorted(dims))) return x;
  return apply(prim::kGather, {x, projection(shape, dims, x.device())});
}

// In a shape that broadcasts to the stored form of `target`.
Tensor aligned(const Stored& x, const Dims& target) {
  if (x.shape.empty()) return x.data;
  const int64_t added = std::ssize(target) - std::ssize(x.shape);
  Dims shape{x.shape.varies() ? rows_of(x.data) : 1};
  Order own;
  for (int64_t dim = 0; dim < std::ssize(target); ++dim) {
    const Size size = dim < added ? 1 : x.shape[dim - added];
    if (!target[dim].varies()) shape.push_back(size);
    if (size.varies()) own.push_back(varying_dim(target, dim));
  }
  return spread(reshaped(x.data, shape), own, varying_dims(target));
}

Tensor transposed(const Stored& x, const Node& node) {
  const Dims& shape = node.type.shape;
  Order of_features{0}, of_rows;
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    const auto [first, second] = std::pair{node.attributes.dim, node.attributes.other_dim};
    const int64_t from = dim == first ? second : dim == second ? first : dim;
    shape[dim].varies() ? of_rows.push_back(varying_dim(x.shape, from))
                        : of_features.push_back(stored_dim(x.shape, from));
  }
  return permute(spread(x.data, inverse_of(of_rows), varying_dims(shape)), of_features);
}

// Each varying size, with the product of the fixed ones before it.
Dims outline(const Dims& shape) {
  Dims sizes{1};
  for (const Size& size : shape) {
    if (size.varies()) sizes.insert(sizes.end(), {size, 1});
    if (!size.varies()) sizes.back() = sizes.back() * size;
  }
  return sizes;
}

bool is_stored_row_major(const Dims& shape) {
  Order order = stored_order(shape);
  std::erase_if(order, [&](int64_t dim) { return shape[dim] == 1; });
  return std::ranges::is_sorted(order);
}

Tensor in_shape(const Stored& x, const Dims& shape) {
  if (outline(x.shape) == outline(shape)) return reshaped(x.data, stored_shape(shape));
  Tensor flat = x.data.flatten();
  if (!is_stored_row_major(x.shape)) flat = spread(flat, stored_order(x.shape), x.shape);
  if (const Order order = stored_order(shape); !is_stored_row_major(shape))
    flat = spread(flat, inverse_of(order), reordered(shape, order));
  return reshaped(flat, stored_shape(shape));
}

Tensor joined(const std::vector<Stored>& parts, const Node& node) {
  const Dims& shape = node.type.shape;
  const int64_t dim = node.attributes.dim;
  if (shape[dim].varies() && varying_dims(shape).size() > 1) return {};
  Inputs stored;
  for (const Stored& part : parts)
    stored.push_back(part.shape.varies() ? part.data : permute(part.data, stored_order(shape)));
  return cat(stored, shape[dim].varies() ? 0 : stored_dim(shape, dim));
}

Tensor reduced(const Stored& x, Attributes how) {
  const Dims rows = varying_dims(x.shape);
  const bool over_rows = x.shape[how.dim].varies();
  if (!over_rows || rows.size() == 1) {
    how.dim = over_rows ? 0 : stored_dim(x.shape, how.dim);
    return apply(prim::kReduce, {x.data}, how);
  }
  const int64_t dim = varying_dim(x.shape, how.dim);
  Order others(rows.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, dim);
  const Tensor result =
      apply(prim::kSegment, {x.data, projection(rows, others, x.data.device())},
            {.segments = reordered(rows, others).numel(), .reducer = how.reducer});
  return gives_position(how.reducer) ? coordinate(result, rows, dim) : result;
}

// Undefined where there is no rule.
Tensor stored_result(Builder& builder, Node node, const std::vector<Stored>& in) {
  const Dims shape = node.type.shape;
  const Attributes& attributes = node.attributes;
  switch (node.kind()) {
    case Kind::Full:
      return filled(stored_shape(shape), attributes.value, {node.type.dtype, node.type.device});
    case Kind::Random:  // An element's number decides its draw, so they are drawn in row-major
                        // order.
      node.attributes.shape = node.type.shape = {shape.numel()};
      return in_shape({builder.handle(builder.add(node)), node.type.shape}, shape);
    case Kind::Pointwise: {
      Inputs operands;
      for (const Stored& operand : in) operands.push_back(aligned(operand, shape));
      return apply(*node.op, operands, attributes);
    }
    case Kind::Reshape:
      return in_shape(in[0], shape);
    case Kind::Expand:
      return expanded(aligned(in[0], shape), stored_shape(shape));
    case Kind::Transpose:
      return transposed(in[0], node);
    case Kind::Slice:
      if (in[0].shape[attributes.dim].varies()) return {};
      return sliced(in[0].data, stored_dim(shape, attributes.dim), attributes.begin,
                    attributes.length);
    case Kind::Concat:
      return joined(in, node);
    case Kind::Reduce:
      return reduced(in[0], attributes);
    case Kind::Detach:
    case Kind::Internal:
      if (node.is(ir::kInput)) builder.flow.sources[attributes.source].shape = shape;
      node.type.shape = stored_shape(shape);
      return builder.handle(builder.add(std::move(node)));
    default:
      return node.is(prim::kMatmul) || node.is(prim::kBatchedMatmul)
                 ? stored_matmul(node, in[0], in[1])
                 : Tensor();
  }
}

// The last of the node's own sizes and its inputs' that varies, rows apart.
std::optional<Size> inner_varying_size(const Dataflow& flow, const Node& node) {
  if (!has_rows_first(node.type.shape)) return varying_dims(node.type.shape).back();
  for (const Value input : node.inputs) {
    if (!has_rows_first(flow[input].type.shape)) return varying_dims(flow[input].type.shape).back();
  }
  return std::nullopt;
}

}  // namespace

std::optional<Dataflow> put_rows_first(const Dataflow& flow, const RefuseSize& refuse) {
  const auto is_so_already = [](const Node& node) { return has_rows_first(node.type.shape); };
  if (std::ranges::all_of(flow.nodes, is_so_already)) return std::nullopt;
  const std::set<Value> variables = variables_of(flow);
  Value next = 0;
  return rewrite(flow, [&](Builder& builder, Node node) {
    const Value value = next++;
    const std::optional<Size> inner = inner_varying_size(flow, flow[value]);
    if (!inner) return builder.add(std::move(node));
    // Pairs of rows lie with no padding between them, so the host must know their counts.
    for (const Dims rows = varying_dims(node.type.shape); const Size& size : rows) {
      if (rows.size() > 1 && !size.now()) refuse(size, node);
    }
    std::vector<Stored> inputs;
    inputs.reserve(node.inputs.size());
    for (size_t i = 0; i < node.inputs.size(); ++i)
      inputs.push_back({builder.handle(node.inputs[i]), flow[flow[value].inputs[i]].type.shape});
    const Tensor result = stored_result(builder, node, inputs);
    if (!result.defined()) refuse(*inner, node);
    // What a gradient is taken by needs a node of its own, even if the op has come to nothing.
    const bool needs_a_node = variables.contains(value) && !node.is(ir::kVariable);
    return builder.value_of(needs_a_node ? result.clone() : result);
  });
}

}  // namespace edgefuse::detail
