#include <algorithm>
#include <charconv>
#include <string>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kLongestNumber = 400;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool take_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  const auto* found = std::ranges::find_if(
      prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool take_suffix(std::string_view& text, std::initializer_list<std::string_view> suffixes) {
  const auto* found = std::ranges::find_if(
      suffixes, [&](std::string_view suffix) { return text.ends_with(suffix); });
  if (found != suffixes.end()) text.remove_suffix(found->size());
  return found != suffixes.end();
}

// Accounts write -3.75 as "(3.75)" or "3.75-". Without the point, "(1,0)" may be a pair, and "18-"
// a range.
bool take_debit_marks(std::string_view& text) {
  if (text.find('.') == std::string_view::npos) return false;
  if (!text.starts_with('(')) return take_suffix(text, {"-"});
  return take_suffix(text, {")"}) && take_prefix(text, {"("});
}

double plain_number(std::string_view text) {
  double value = NAN;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return NAN;
  if (error != std::errc::result_out_of_range) return value;
  return text.find('-', 1) != std::string_view::npos ? 0 : HUGE_VAL;
}

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

double unsigned_number(std::string_view text, char mark) {
  const size_t first_group = leading_digits(text);
  std::string plain(text.substr(0, first_group));
  text.remove_prefix(first_group);
  const bool may_group = first_group >= 1 && first_group <= 3 && plain[0] != '0';
  while (may_group &&
         take_prefix(text, {mark == '.' ? "," : ".", " ", "\u00a0", "\u202f", "'", "’"})) {
    if (leading_digits(text) != 3 || text.find_first_of("eE") != std::string_view::npos) return NAN;
    plain += text.substr(0, 3);
    text.remove_prefix(3);
  }
  if (text.starts_with(mark) && text.size() > 1) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.find_first_of(".,") != std::string_view::npos) return NAN;
  plain += text;
  return plain.starts_with('-') ? NAN : plain_number(plain);
}

}  // namespace

Reading read_number(std::string_view text) {
  if (text.empty() || text.size() > kLongestNumber) return {};
  // Most cells are as C would write them.
  if (const double value = plain_number(text); !std::isnan(value)) {
    const size_t point = text.find('.');
    if (point == std::string_view::npos) return {value, value};
    const size_t first = text.starts_with('-') ? 1 : 0;
    const bool may_group = text.size() - point == 4 && point > first && point - first <= 3 &&
                           text[first] != '0' && leading_digits(text.substr(point + 1)) == 3;
    return {value, may_group ? std::round(1000 * value) : NAN};
  }
  const auto currencies = {std::string_view("$"), std::string_view("€"), std::string_view("£"),
                           std::string_view("¥")};
  const auto spaces = {std::string_view(" "), std::string_view("\u00a0"),
                       std::string_view("\u202f")};
  while (take_prefix(text, spaces) || take_suffix(text, spaces) || take_suffix(text, currencies)) {
  }
  const bool is_a_debit = take_debit_marks(text);
  const double divisor = take_suffix(text, {"%"}) ? 100 : 1;
  take_suffix(text, spaces);
  take_prefix(text, currencies);
  const double sign = is_a_debit || take_prefix(text, {"-", "−"}) ? -1 : 1;
  if (sign > 0) take_prefix(text, {"+"});
  take_prefix(text, currencies);
  take_prefix(text, spaces);
  return {sign * unsigned_number(text, '.') / divisor, sign * unsigned_number(text, ',') / divisor};
}

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error != std::errc()) return std::nullopt;
  const std::string_view rest = text.substr(end - text.data());
  if (rest.empty()) return whole;
  if (rest == ",0" || rest == ",00") return whole;
  // Without its sign, an exponent may be part of a hexadecimal id.
  const bool is_a_float = rest.starts_with('.') || rest.starts_with("e+") || rest.starts_with("E+");
  const double value = is_a_float ? plain_number(text) : NAN;
  if (value != std::floor(value) || std::abs(value) > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(value);
}

bool means_missing(std::string_view text) {
  if (text.size() > 4) return false;
  const std::string word = lowercase(text);
  return std::ranges::count(
             std::initializer_list<std::string_view>{"", "na", "n/a", "#n/a", "<na>", "nan", "-nan",
                                                     "null", "none", "?", "-", "–", "—", "\\n"},
             word) > 0;
}

std::optional<bool> truth_of(std::string_view text) {
  const std::string word = lowercase(text.substr(0, 6));
  if (word == "true" || word == "yes") return true;
  if (word == "false" || word == "no") return false;
  return std::nullopt;
}

}  // namespace edgefuse::detail
