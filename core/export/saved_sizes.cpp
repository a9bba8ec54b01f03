#include <algorithm>
#include <cmath>

#include <edgefuse/core/export/saved_sizes.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

void SavedSizes::learn(const SavedSize& saved, const Size& size) {
  if (saved.size() == 1 && saved[0].size() == 2 && saved[0][0] == 1)
    domains_.try_emplace(saved[0][1], size);
}

Size SavedSizes::value_of(const SavedSize& saved) const {
  constexpr size_t kMostTerms = 256, kMostFactors = 4;
  Size total;
  for (const std::vector<int64_t>& term : saved) {
    if (term.empty() || term.size() > kMostFactors || saved.size() > kMostTerms)
      fail("a size is malformed");
    double magnitude = 1;
    Size product = 1;
    for (size_t i = 0; i < term.size(); ++i) {
      if (i > 0 && !domains_.contains(term[i]))
        fail("no input or step gives the size n{}", term[i]);
      const Size factor = i == 0 ? Size(term[0]) : domains_.at(term[i]);
      magnitude *= std::max(std::abs(static_cast<double>(factor.now().value_or(1))), 1.0);
      if (magnitude > static_cast<double>(most_)) fail("a size is over {}", most_);
      product = product * factor;
    }
    total = total + product;
  }
  return total;
}

Dims SavedSizes::operator()(const std::vector<SavedSize>& saved) const {
  constexpr size_t kMostDims = 16;
  if (saved.size() > kMostDims) fail("a shape has over {} dimensions", kMostDims);
  Dims shape;
  for (const SavedSize& size : saved) shape.push_back((*this)(size));
  return shape;
}

Size SavedSizes::not_negative(const Size& size) {
  if (size.name().find('-') == std::string::npos) return size;
  if (size.fixed() < 0) fail("a size is {}", size.fixed());
  return size;
}

}  // namespace edgefuse::detail
