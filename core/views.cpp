// The public ops that rearrange elements.

#include <algorithm>
#include <numeric>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse {
namespace {

using detail::Dims;
using detail::dims_of;
using detail::reshaped;
using detail::resolve_dim;
namespace prim = detail::prim;

// Replaces a size of -1 so that the shape holds `count` elements.
Dims complete(std::string_view op, const Shape& asked, const Size& count) {
  Dims shape = asked;
  const auto open = std::ranges::find(shape, Size(-1));
  if (open == shape.end()) return shape;
  *open = 1;
  std::optional<Size> rest = count.divided_by(shape.numel());
  if (!rest) rest = Size(count.fixed()).divided_by(shape.numel());
  if (!rest) fail("{}: {} elements cannot fill {}", op, to_string(count), to_string(asked));
  *open = *rest;
  return shape;
}

// `x`, with its dimensions [first, last) replaced.
Tensor spliced(const Tensor& x, int64_t first, int64_t last, const Dims& sizes) {
  const Dims& shape = dims_of(x);
  Dims result(shape.begin(), shape.begin() + first);
  for (const Size& size : sizes) result.push_back(size);
  for (size_t dim = last; dim < shape.size(); ++dim) result.push_back(shape[dim]);
  return reshaped(x, std::move(result));
}

}  // namespace

Tensor detail::reshaped(const Tensor& x, Dims shape) {
  return shape == dims_of(x) ? x : apply(prim::kReshape, {x}, {.shape = std::move(shape)});
}

Tensor detail::expanded(const Tensor& x, const Dims& shape) {
  return shape == dims_of(x) ? x : apply(prim::kExpand, {x}, {.shape = shape});
}

Tensor detail::sliced(const Tensor& x, int64_t dim, const Size& begin, const Size& length) {
  return apply(prim::kSlice, {x}, {.dim = dim, .begin = begin, .length = length});
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Tensor Tensor::reshape(Shape shape) const& {
  return reshaped(*this, complete("reshape", shape, dims_of(*this).numel()));
}

Tensor Tensor::flatten(int64_t first) const& {
  if (dim() == 0 && first == 0) return reshape({1});
  first = resolve_dim("flatten", first, dim());
  return spliced(*this, first, dim(), {dims_of(*this).extent(first, dim())});
}

Tensor Tensor::unflatten(int64_t dim, const Shape& sizes) const& {
  dim = resolve_dim("unflatten", dim, this->dim());
  const Dims parts = complete("unflatten", sizes, dims_of(*this)[dim]);
  if (!detail::same_size(parts.numel(), dims_of(*this)[dim])) {
    fail("unflatten: dimension {} of {} cannot be split into {}", dim, to_string(shape()),
         to_string(sizes));
  }
  return spliced(*this, dim, dim + 1, parts);
}

Tensor Tensor::unsqueeze(int64_t dim) const& {
  dim = resolve_dim("unsqueeze", dim, this->dim() + 1);
  return spliced(*this, dim, dim, {1});
}

Tensor Tensor::squeeze(int64_t dim) const& {
  dim = resolve_dim("squeeze", dim, this->dim());
  if (size(dim) != 1) fail("squeeze: dimension {} of {} is not 1", dim, to_string(shape()));
  return spliced(*this, dim, dim + 1, {});
}

Tensor Tensor::expand(const Shape& shape) const& { return detail::expanded(*this, shape); }

Tensor Tensor::transpose(int64_t first, int64_t second) const& {
  return detail::apply(prim::kTranspose, {*this},
                       {.dim = resolve_dim("transpose", first, dim()),
                        .other_dim = resolve_dim("transpose", second, dim())});
}

Tensor Tensor::slice(int64_t dim, int64_t begin, int64_t end) const& {
  dim = resolve_dim("slice", dim, this->dim());
  const int64_t count =
      size(dim);  // A range of numbers holds only for some counts, so this is fixed.
  const auto wrapped = [&](int64_t position) {
    return position < 0 && position >= -count ? position + count : position;
  };
  begin = wrapped(begin);
  return detail::sliced(*this, dim, begin, (end == INT64_MAX ? count : wrapped(end)) - begin);
}

Tensor Tensor::select(int64_t dim, int64_t position) const& {
  return slice(dim, position, position == -1 ? INT64_MAX : position + 1).squeeze(dim);
}

Tensor Tensor::permute(const Shape& order) const {
  Shape present(dim()), wanted;
  std::iota(present.begin(), present.end(), 0);
  for (const int64_t one : order) wanted.push_back(resolve_dim("permute", one, dim()));
  if (!std::ranges::is_permutation(wanted, present))
    fail("permute: {} does not name each of {} dimensions once", to_string(order), dim());
  Tensor x = *this;
  for (int64_t place = 0; place < dim(); ++place) {
    const int64_t other = std::ranges::find(present, wanted[place]) - present.begin();
    if (other != place) x = x.transpose(place, other);
    std::swap(present[place], present[other]);
  }
  return x;
}

bool same_rows(const Tensor& a, const Tensor& b) {
  return a.dim() > 0 && b.dim() > 0 && detail::same_size(detail::rows_of(a), detail::rows_of(b));
}

RowCount num_rows(const Tensor& x) {
  const Size& rows = dims_of(x)[resolve_dim("num_rows", 0, x.dim())];
  return {detail::row_count(rows), rows};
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
  for (const Tensor& part : parts) dtype = promote_types(dtype, part.dtype());
  detail::Inputs inputs;
  inputs.reserve(parts.size());
  for (const Tensor& part : parts) inputs.push_back(part.to(dtype));
  return detail::apply(prim::kConcat, inputs, {.dim = resolve_dim("cat", dim, parts[0].dim())});
}

}  // namespace edgefuse
