#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// How an array's bytes lie in a file, in NumPy's terms.
struct ArrayLayout {
  std::string_view type;  ///< As in "<f4": byte order, kind, and bytes an element; or "bf2".
  Shape shape;
  bool fortran_order = false;
};

/// Fills a buffer with the next bytes of some input, or throws.
using ReadBytes = std::function<void(std::span<char>)>;

/// A row-major CPU tensor, of the smallest DType that holds the layout's type. Allocates nothing
/// unless the layout needs exactly the `available` bytes.
Tensor decode_array(const ArrayLayout& layout, uint64_t available, const ReadBytes& read);

/// The unsigned number that up to 8 bytes spell, the least significant first.
inline uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8U | static_cast<uint8_t>(bytes[i]);
  return value;
}

}  // namespace edgefuse::detail
