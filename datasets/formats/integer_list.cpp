#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/text.h>
#include <edgefuse/datasets/formats/integer_list.h>

namespace edgefuse::detail {
namespace {

/// The characters without a byte-order mark. Those that UTF-16 has beyond ASCII become '?'.
std::string narrow(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  const bool big_endian = bytes.starts_with("\xfe\xff");
  if (!big_endian && !bytes.starts_with("\xff\xfe")) return std::string(bytes);
  std::string text;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const char low = bytes[big_endian ? i + 1 : i];
    const char high = bytes[big_endian ? i : i + 1];
    text.push_back(high == 0 ? low : '?');
  }
  return text;
}

int64_t parse_integer(std::string_view word, int64_t line) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || value != std::floor(value) ||
      std::abs(value) > 0x1p53) {
    fail("line {}: '{}' is not a whole number", line, printable(word));
  }
  return static_cast<int64_t>(value);
}

}  // namespace

std::vector<int64_t> parse_integer_list(std::string_view bytes) {
  const std::string text = narrow(bytes);
  std::string_view rest = text;
  const auto take_until = [&](std::string_view stops) {
    const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
    rest.remove_prefix(taken.size());
    return taken;
  };

  std::vector<int64_t> integers;
  for (int64_t line = 1; !rest.empty();) {
    if (rest.starts_with('#')) {
      take_until("\r\n");
    } else if (const std::string_view word = take_until(" \t\r\n#"); !word.empty()) {
      integers.push_back(parse_integer(word, line));
    } else {
      if (rest.starts_with('\n') || (rest.starts_with('\r') && !rest.starts_with("\r\n"))) ++line;
      rest.remove_prefix(1);
    }
  }
  return integers;
}

}  // namespace edgefuse::detail
