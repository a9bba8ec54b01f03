#include <algorithm>
#include <charconv>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/text.h>
#include <edgefuse/datasets/formats/npy.h>

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }

namespace edgefuse::detail {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kLongestHeader = 65'535;

[[noreturn]] void malformed(std::string_view header) {
  fail("its .npy header is malformed: {}", printable(header));
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The rest of the header, from the value of `key` on.
std::string_view value_of(std::string_view key, std::string_view header) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) malformed(header);
  return skip(header.substr(colon + 1), " ");
}

std::string_view parse_type(std::string_view header) {
  const std::string_view value = value_of("descr", header);
  if (value.starts_with('[')) fail("it holds records with named fields, not plain numbers");
  if (!value.starts_with('\'') && !value.starts_with('"')) malformed(header);
  return value.substr(1, value.find(value.front(), 1) - 1);
}

bool parse_fortran_order(std::string_view header) {
  const std::string_view value = value_of("fortran_order", header);
  if (!value.starts_with("True") && !value.starts_with("False")) malformed(header);
  return value.starts_with("True");
}

Shape parse_shape(std::string_view header) {
  std::string_view rest = value_of("shape", header);
  if (!rest.starts_with('(')) malformed(header);
  Shape shape;
  for (rest = skip(rest, "( "); !rest.starts_with(')');) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    if (error != std::errc()) malformed(header);
    shape.push_back(size);
    rest = skip(rest.substr(end - rest.data()), "L, ");  // Python 2 wrote long integers as 3L.
  }
  return shape;
}

}  // namespace

Tensor decode_npy(uint64_t size, const ReadBytes& read) {
  uint64_t remaining = size;
  const auto take = [&](uint64_t count) {
    if (count > remaining) fail("it ends inside its .npy header");
    remaining -= count;
    std::string bytes(count, '\0');
    read(bytes);
    return bytes;
  };

  if (take(kMagic.size()) != kMagic) fail("it is not in the .npy format");
  const int version = static_cast<uint8_t>(take(2).front());
  if (version < 1 || version > 3) fail("its .npy format is {}, but only 1 to 3 are read", version);
  const uint64_t length = little_endian(take(version == 1 ? 2 : 4));
  if (length > kLongestHeader) {
    fail("its .npy header has {} bytes; the limit is {}", length, kLongestHeader);
  }
  const std::string header = take(length);
  const ArrayLayout layout{.type = parse_type(header),
                           .shape = parse_shape(header),
                           .fortran_order = parse_fortran_order(header)};
  return decode_array(layout, remaining, read);
}

}  // namespace edgefuse::detail
