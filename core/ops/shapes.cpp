#include <algorithm>
#include <numeric>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops/shapes.h>

namespace edgefuse {

std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t dim) {
  if (size < 1) fail("split: the size must be at least 1, not {}", size);
  const int64_t count = x.size(dim);
  Shape sizes(count / size, size);
  if (count % size != 0 || count == 0) sizes.push_back(count % size);
  return split(x, sizes, dim);
}

std::vector<Tensor> split(const Tensor& x, const Shape& sizes, int64_t dim) {
  const auto is_negative = [](int64_t size) { return size < 0; };
  if (std::ranges::any_of(sizes, is_negative) ||
      std::reduce(sizes.begin(), sizes.end()) != x.size(dim))
    fail("split: dimension {} of {} cannot be split into {}", dim, to_string(x.shape()),
         to_string(sizes));
  std::vector<Tensor> parts;
  for (int64_t begin = 0; const int64_t size : sizes) {
    parts.push_back(x.slice(dim, begin, begin + size));
    begin += size;
  }
  return parts;
}

std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t dim) {
  if (chunks < 1) fail("chunk: there must be at least 1, not {}", chunks);
  return x.size(dim) == 0 ? split(x, Shape(chunks, 0), dim)
                          : split(x, detail::ceil_div(x.size(dim), chunks), dim);
}

}  // namespace edgefuse
