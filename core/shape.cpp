#include <edgefuse/core/fail.h>
#include <edgefuse/core/shape.h>

namespace edgefuse {

int64_t numel(const Shape& shape) {
  constexpr int64_t kLimit = int64_t{1} << 58;  // So that a size in bytes cannot overflow either.
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) fail("the shape {} has a negative size", to_string(shape));
    if (__builtin_mul_overflow(count, size, &count) || count > kLimit) {
      fail("the shape {} has too many elements", to_string(shape));
    }
  }
  return count;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace edgefuse
