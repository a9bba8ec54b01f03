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
  constexpr int64_t kMostGuards = 16;
  int64_t least = 0;
  for (const std::vector<int64_t>& term : size.as_numbers()) {
    if (term[0] < 0) least = term.size() == 1 ? std::min(least, term[0]) : INT64_MIN;
  }
  // A size such as len(ptr) - 1 can be negative in only a few ways, and each gets a guard.
  bool may_be_negative = least < -kMostGuards || (least < 0 && !size.varies());
  for (int64_t value = least; value < 0 && !may_be_negative; ++value)
    may_be_negative = is_zero(size - value);
  if (may_be_negative && size.fixed() < 0) fail("a size is {}", size.fixed());
  return size;
}

}  // namespace edgefuse::detail
