#include <algorithm>
#include <charconv>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/text/text_file.h>

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }

namespace edgefuse::detail {
namespace {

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

// Each has the same length, padded with zeros: bytes for the kind S, and UTF-32 for U.
std::vector<std::string> decode_texts(const ArrayLayout& layout, uint64_t available,
                                      const ReadBytes& read) {
  const auto count = static_cast<uint64_t>(numel(layout.shape));
  if (count == 0) return {};
  if (available == 0 || available % count != 0)
    fail("it declares {} texts, but has {} bytes of data", count, available);
  const bool wide = layout.type[1] == 'U';
  const std::string mark = !wide                   ? ""
                           : layout.type[0] == '>' ? std::string("\0\0\xfe\xff", 4)
                                                   : std::string("\xff\xfe\0\0", 4);
  const size_t unit = wide ? 4 : 1;
  std::vector<std::string> texts;
  std::string bytes(available / count, '\0');
  while (texts.size() < count) {
    read(bytes);
    const size_t used = (bytes.find_last_not_of('\0') + unit) / unit * unit;
    texts.push_back(wide ? as_utf8(mark + bytes.substr(0, used))
                         : valid_utf8(bytes.substr(0, used)));
  }
  return texts;
}

/// Takes the header's bytes off `remaining`.
std::string read_npy_header(uint64_t& remaining, const ReadBytes& read) {
  const auto take = [&](uint64_t count) {
    if (count > remaining) fail("it ends inside its .npy header");
    remaining -= count;
    std::string bytes(count, '\0');
    read(bytes);
    return bytes;
  };

  if (const std::string start = take(kNpyMagic.size()); start != kNpyMagic) {
    refuse_pickle(start);
    fail("it is not in the .npy format");
  }
  const int version = static_cast<uint8_t>(take(2).front());
  if (version < 1 || version > 3) fail("its .npy format is {}, but only 1 to 3 are read", version);
  const uint64_t length = little_endian(take(version == 1 ? 2 : 4));
  if (length > kLongestHeader) {
    fail("its .npy header has {} bytes; the limit is {}", length, kLongestHeader);
  }
  return take(length);
}

/// The f of "<f4".
char kind_of(std::string_view type) { return type.size() > 1 ? type[1] : '\0'; }

}  // namespace

const Tensor& Array::numbers() const {
  if (spells_integers) fail("it holds an integer from 2^63, which does not fit in int64");
  if (!tensor.defined()) fail("it holds text, not numbers");
  return tensor;
}

Array Array::of_unsigned(const Tensor& bits) {
  const std::span values(bits.data<int64_t>(), bits.numel());
  if (std::ranges::all_of(values, [](int64_t value) { return value >= 0; })) return {bits};
  Array array{.spells_integers = true};
  for (const int64_t value : values)
    array.texts.push_back(std::to_string(static_cast<uint64_t>(value)));
  return array;
}

void refuse_pickle(std::string_view start) {
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    fail("it is a pickle, and not in NumPy's format: {}", kHowToUnpickle);
}

bool is_pickled_npy(uint64_t size, const ReadBytes& read) {
  return kind_of(parse_type(read_npy_header(size, read))) == 'O';
}

Array decode_npy(uint64_t size, const ReadBytes& read) {
  const std::string header = read_npy_header(size, read);
  ArrayLayout layout{.type = parse_type(header),
                     .shape = parse_shape(header),
                     .fortran_order = parse_fortran_order(header)};
  const char kind = kind_of(layout.type);
  if (kind == 'O') fail("it holds pickled Python objects: {}", kHowToUnpickle);
  if (kind == 'U' || kind == 'S') return {.texts = decode_texts(layout, size, read)};
  if (!layout.type.ends_with("u8")) return {decode_array(layout, size, read)};
  layout.type = layout.type.starts_with('>') ? ">i8" : "<i8";
  return Array::of_unsigned(decode_array(layout, size, read));
}

Array read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  return decode_npy(file.size(), [&](std::span<char> buffer) { file.read(buffer); });
}

std::string npy_header(const Shape& shape) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kBeforeHeader = 10;
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{},", size);
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", sizes);
  header.append(-(kBeforeHeader + header.size() + 1) % kAlignment, ' ').push_back('\n');
  return fmt::format("{0}\1{1}{2}{1}{3}", kNpyMagic, '\0', static_cast<char>(header.size()),
                     header);
}

std::string encode_npy(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector<float>();
  std::string bytes = npy_header(tensor.shape());
  return bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

}  // namespace edgefuse::detail
