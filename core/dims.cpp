#include <algorithm>

#include <edgefuse/core/dims.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {

bool Dims::varies() const { return std::ranges::any_of(*this, &Size::varies); }

Shape Dims::fixed() const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), &Size::fixed);
  return shape;
}

Shape Dims::at(std::span<const int64_t> counts) const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), [&](const Size& each) { return each.at(counts); });
  return shape;
}

Size Dims::extent(int64_t first, int64_t last) const {
  Size product = 1;
  for (int64_t dim = first; dim < last; ++dim) product = product * (*this)[dim];
  return product;
}

Size Dims::numel() const {
  return varies() ? extent(0, std::ssize(*this)) : edgefuse::numel(fixed());
}

Dims Dims::with_rows(const Size& count) const {
  Dims dims = *this;
  dims.front() = count;
  return dims;
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (const Size& size : dims) text += (text.empty() ? "" : ", ") + edgefuse::to_string(size);
  return "[" + text + "]";
}

bool same_size(const Size& a, const Size& b) {
  if (a == b) return true;
  if (a.varies() || b.varies()) {
    if (Recorder* recorder = active_recorder()) recorder->equate(a, b);
  }
  return false;
}

bool same_shape(const Dims& a, const Dims& b) { return std::ranges::equal(a, b, same_size); }

bool is_zero(const Size& size) {
  Recorder* recorder = size.varies() ? active_recorder() : nullptr;
  if (recorder != nullptr) recorder->assume_not_zero(size);
  return size == 0;
}

Dims broadcast_shapes(std::string_view op, const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  const size_t skipped = result.size() - shorter.size();
  for (size_t dim = 0; dim < shorter.size(); ++dim) {
    Size& size = result[skipped + dim];
    const Size& other = shorter[dim];
    if (size == 1) size = other;
    if (other == 1 || same_size(size, other)) continue;
    // Only a count that stays 1 can broadcast.
    if (size.now() == 1 || other.now() == 1) same_size(size.now() == 1 ? size : other, 1);
    fail("{}: the shapes {} and {} do not broadcast", op, to_string(a), to_string(b));
  }
  return result;
}

}  // namespace edgefuse::detail
