// The public ops that rearrange elements.

#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/symbolic_rows.h>

namespace edgefuse {
namespace {

using detail::resolve_dim;
namespace prim = detail::prim;

// Replaces a size of -1 so that the shape holds `count` elements.
Shape complete(std::string_view op, Shape shape, int64_t count) {
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end()) return shape;
  const std::string asked = to_string(shape);
  *open = 1;
  const int64_t known = numel(shape);
  if (known == 0 || count % known != 0) fail("{}: {} elements cannot fill {}", op, count, asked);
  *open = count / known;
  return shape;
}

// `shape` with dimensions [first, last) replaced.
Shape splice(const Shape& shape, int64_t first, int64_t last, const Shape& sizes) {
  Shape result(shape.begin(), shape.begin() + first);
  for (const int64_t size : sizes) result.push_back(size);
  for (size_t dim = last; dim < shape.size(); ++dim) result.push_back(shape[dim]);
  return result;
}

}  // namespace

Tensor Tensor::reshape(Shape shape) const& {
  const detail::KeepRowsSymbolic symbolic;
  shape = complete("reshape", std::move(shape), numel());
  if (shape == this->shape()) return *this;
  return detail::apply(prim::kReshape, {*this}, {.shape = std::move(shape)});
}

Tensor Tensor::flatten(int64_t first) const& {
  const detail::KeepRowsSymbolic symbolic;
  if (dim() == 0 && first == 0) return reshape({1});
  first = resolve_dim("flatten", first, dim());
  return reshape(splice(shape(), first, dim(), {detail::extent(shape(), first, dim())}));
}

Tensor Tensor::unflatten(int64_t dim, const Shape& sizes) const& {
  const detail::KeepRowsSymbolic symbolic;
  dim = resolve_dim("unflatten", dim, this->dim());
  const Shape parts = complete("unflatten", sizes, shape()[dim]);
  if (edgefuse::numel(parts) != shape()[dim]) {
    fail("unflatten: dimension {} of {} cannot be split into {}", dim, to_string(shape()),
         to_string(sizes));
  }
  return reshape(splice(shape(), dim, dim + 1, parts));
}

Tensor Tensor::unsqueeze(int64_t dim) const& {
  const detail::KeepRowsSymbolic symbolic;
  dim = resolve_dim("unsqueeze", dim, this->dim() + 1);
  return reshape(splice(shape(), dim, dim, {1}));
}

Tensor Tensor::squeeze(int64_t dim) const& {
  const detail::KeepRowsSymbolic symbolic;
  dim = resolve_dim("squeeze", dim, this->dim());
  if (shape()[dim] != 1) fail("squeeze: dimension {} of {} is not 1", dim, to_string(shape()));
  return reshape(splice(shape(), dim, dim + 1, {}));
}

Tensor Tensor::expand(const Shape& shape) const& {
  const detail::KeepRowsSymbolic symbolic;
  if (shape == this->shape()) return *this;
  return detail::apply(prim::kExpand, {*this}, {.shape = shape});
}

Tensor Tensor::transpose(int64_t first, int64_t second) const& {
  return detail::apply(prim::kTranspose, {*this},
                       {.dim = resolve_dim("transpose", first, dim()),
                        .other_dim = resolve_dim("transpose", second, dim())});
}

Tensor Tensor::slice(int64_t dim, int64_t begin, int64_t end) const& {
  return detail::apply(
      prim::kSlice, {*this},
      {.dim = resolve_dim("slice", dim, this->dim()), .begin = begin, .length = end - begin});
}

Tensor Tensor::select(int64_t dim, int64_t position) const& {
  return slice(dim, position, position + 1).squeeze(dim);
}

bool same_rows(const Tensor& a, const Tensor& b) {
  const detail::KeepRowsSymbolic symbolic;
  return a.dim() > 0 && b.dim() > 0 && a.size(0) == b.size(0);
}

Operand num_rows(const Tensor& x) {
  const detail::KeepRowsSymbolic symbolic;
  return detail::row_count(x.size(0));
}

Tensor stack(const std::vector<Tensor>& parts, int64_t dim) {
  std::vector<Tensor> layers;
  layers.reserve(parts.size());
  for (const Tensor& part : parts) layers.push_back(part.unsqueeze(dim));
  return cat(layers, dim);
}

Tensor cat(const std::vector<Tensor>& parts, int64_t dim) {
  if (parts.empty()) fail("cat: needs at least one tensor");
  DType dtype = DType::Bool;
  for (const Tensor& part : parts) dtype = std::max(dtype, part.dtype());
  detail::Inputs inputs;
  inputs.reserve(parts.size());
  for (const Tensor& part : parts) inputs.push_back(part.to(dtype));
  return detail::apply(prim::kConcat, inputs, {.dim = resolve_dim("cat", dim, parts[0].dim())});
}

}  // namespace edgefuse
