#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/integer_list.h>
#include <edgefuse/datasets/text/text_file.h>

namespace edgefuse::detail {
namespace {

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
  const std::string text = as_utf8(std::string(bytes));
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
