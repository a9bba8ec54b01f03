#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <type_traits>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/array.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/kernels/scalar_math.h>

namespace edgefuse::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Stored, class Wanted>
void convert(std::span<const char> bytes, const Tensor& destination, int64_t first) {
  Wanted* next = destination.data_to_fill<Wanted>() + first;
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Stored)) {
    std::array<char, sizeof(Stored)> element{};
    std::copy_n(&bytes[offset], sizeof(Stored), element.begin());
    const auto value = std::bit_cast<Stored>(element);
    if constexpr (std::is_same_v<Stored, uint64_t>) {
      if (value > std::numeric_limits<int64_t>::max()) fail("{} does not fit in int64", value);
    }
    *next++ = static_cast<Wanted>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

struct ElementType {
  std::string_view code;
  int64_t size;
  DType dtype;
  void (*convert)(std::span<const char> bytes, const Tensor& destination, int64_t first);
};

template <class Stored, class Wanted>
constexpr ElementType stored_as(std::string_view code) {
  return {code, sizeof(Stored), dtype_of<Wanted>(), convert<Stored, Wanted>};
}

constexpr std::array kElementTypes = {
    stored_as<uint8_t, bool>("b1"),     stored_as<int8_t, int32_t>("i1"),
    stored_as<int16_t, int32_t>("i2"),  stored_as<int32_t, int32_t>("i4"),
    stored_as<int64_t, int64_t>("i8"),  stored_as<uint8_t, int32_t>("u1"),
    stored_as<uint16_t, int32_t>("u2"), stored_as<uint32_t, int64_t>("u4"),
    stored_as<uint64_t, int64_t>("u8"), stored_as<math::Half, float>("f2"),
    stored_as<float, float>("f4"),      stored_as<double, double>("f8"),
    stored_as<math::Bf16, float>("bf2")};

const ElementType& element_type(std::string_view type) {
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  for (const ElementType& known : kElementTypes) {
    if (known.code == code) return known;
  }
  if (code.starts_with('O')) {
    fail(
        "it holds Python objects, such as a sparse matrix or None; save a dense array of numbers, "
        "or text with astype(str)");
  }
  if (code.starts_with('U') || code.starts_with('S')) fail("it holds text, not numbers");
  fail("its dtype is '{}', but only bool, integers and float16 to float64 are read",
       printable(type));
}

void reverse_each(std::span<char> bytes, int64_t element_size) {
  for (auto element = bytes.begin(); element != bytes.end(); element += element_size) {
    std::reverse(element, element + element_size);
  }
}

Tensor reverse_dimensions(Tensor array) {
  for (int64_t low = 0, high = array.dim() - 1; low < high; ++low, --high) {
    array = array.transpose(low, high);
  }
  return array.contiguous();
}

}  // namespace

Tensor decode_array(const ArrayLayout& layout, uint64_t available, const ReadBytes& read) {
  constexpr size_t kMostDimensions = 4;
  constexpr int64_t kChunkElements = 16'384;
  const ElementType& type = element_type(layout.type);
  if (layout.shape.size() > kMostDimensions) {
    fail("it has {} dimensions; the limit is {}", layout.shape.size(), kMostDimensions);
  }
  const int64_t count = numel(layout.shape);
  if (available % type.size != 0 || available / type.size != static_cast<uint64_t>(count)) {
    fail("it declares shape {} of '{}', but has {} bytes of data", to_string(layout.shape),
         layout.type, available);
  }

  Shape stored_shape = layout.shape;
  if (layout.fortran_order) std::ranges::reverse(stored_shape);
  const Tensor array = empty(stored_shape, {.dtype = type.dtype});
  std::vector<char> chunk;
  for (int64_t first = 0; first < count; first += kChunkElements) {
    chunk.resize(std::min(kChunkElements, count - first) * type.size);
    read(chunk);
    if (layout.type.starts_with('>')) reverse_each(chunk, type.size);
    type.convert(chunk, array, first);
  }
  return layout.fortran_order ? reverse_dimensions(array) : array;
}

}  // namespace edgefuse::detail
