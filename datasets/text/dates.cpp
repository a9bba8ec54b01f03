#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/dates.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/unicode.h>

namespace edgefuse::detail {
namespace {

constexpr DateReading kNoDate{NAN, NAN, NAN};
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

/// Removes the run of `letters` that the text begins with, and returns it.
std::string_view take_run(std::string_view& text, std::string_view letters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(run.size());
  return run;
}

int value_of_digits(std::string_view digits) {
  return digits.size() > 8 ? -1 : static_cast<int>(whole_number(digits).value_or(-1));
}

double days_since_1970(int year, int month, int day) {
  if (year < 1000 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return NAN;
  const auto date = std::chrono::year(year) / month / day;
  return date.ok() ? static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count())
                   : NAN;
}

// Two digits stand for 1950 to 2049.
int year_of(std::string_view digits) {
  const int year = value_of_digits(digits);
  return digits.size() == 4 ? year : digits.size() != 2 ? -1 : year + (year < 50 ? 2000 : 1900);
}

// In hours east of Greenwich: "z", "cet", "+01:00" or "gmt+1".
double take_zone(std::string_view& text) {
  static const std::map<std::string_view, int> zones{
      {"z", 0},    {"utc", 0},  {"gmt", 0},  {"cet", 1},  {"cest", 2}, {"est", -5}, {"edt", -4},
      {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}};
  std::string_view rest = text;
  take_run(rest, " ");
  double hours = 0;
  if (const std::string_view name = take_run(rest, kLetters); !name.empty()) {
    if (!zones.contains(name)) return 0;
    hours = zones.at(name);
  }
  if (const std::string_view sign = take_run(rest, "+-"); !sign.empty()) {
    std::string offset(take_run(rest, "0123456789:"));
    std::erase(offset, ':');
    if (offset.empty() || offset.size() > 4) return NAN;
    const int value = value_of_digits(offset) * (offset.size() > 2 ? 1 : 100);
    const int minutes = value / 100 * 60 + value % 100;
    hours = (sign == "-" ? -minutes : minutes) / 60.0;
    take_zone(rest);  // Go writes the name after the offset.
  }
  text = rest;
  return hours;
}

// Cuts the time of day out of the text, and returns it in days: 0 if there is none.
double take_time(std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return 0;
  if (colon == 0) return NAN;
  const size_t start = text.find_last_not_of(kDigits, colon - 1) + 1;
  std::string_view rest = std::string_view(text).substr(start);
  const std::vector<std::string_view> parts = split(take_run(rest, "0123456789:"), ":");
  if (parts.size() > 3 || parts[1].size() != 2 || parts.back().size() != 2) return NAN;
  int hour = value_of_digits(parts[0]);
  const int minute = value_of_digits(parts[1]);
  double second = parts.size() == 3 ? value_of_digits(parts[2]) : 0;
  if (parts.size() == 3 && !take_run(rest, ".,").empty())
    second += read_number("0." + std::string(take_run(rest, kDigits))).with_point;
  take_run(rest, " ");
  for (const std::string_view half : {"am", "pm", "a.m.", "p.m."}) {
    if (!rest.starts_with(half)) continue;
    if (hour < 0 || hour > 12) return NAN;
    hour = hour % 12 + (half[0] == 'p' ? 12 : 0);
    rest.remove_prefix(half.size());
  }
  if (hour < 0 || hour > 24 || minute > 59 || second >= 61) return NAN;
  const double zone = take_zone(rest);
  text = text.substr(0, start) + ' ' + std::string(rest);
  return (hour - zone + minute / 60.0 + second / 3600) / 24;
}

// Weekdays, the endings of ordinals, and words that join a date's parts.
bool says_nothing(std::string_view word) {
  for (const std::string_view day :
       {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
    if (word.size() >= 3 && day.starts_with(word)) return true;
  }
  return std::ranges::count(
             std::initializer_list<std::string_view>{"t", "st", "nd", "rd", "th", "of", "at", "de",
                                                     "年", "月", "日", "년", "월", "일"},
             word) > 0;
}

struct DateParts {
  std::vector<std::string_view> numbers;
  std::vector<std::string_view> words;
  char separator = 0;  ///< What follows the first number.
};

DateParts parts_of_date(std::string_view text) {
  constexpr std::string_view kSeparators = " -/.,'";
  DateParts parts;
  for (take_run(text, " "); !text.empty(); take_run(text, kSeparators)) {
    if (const std::string_view digits = take_run(text, kDigits); !digits.empty()) {
      if (parts.numbers.empty() && !text.empty()) parts.separator = text.front();
      parts.numbers.push_back(digits);
      continue;
    }
    const std::string_view word =
        text.substr(0, std::min(text.find_first_of(kSeparators), text.find_first_of(kDigits)));
    if (!says_nothing(word)) parts.words.push_back(word);
    text.remove_prefix(word.size());
  }
  return parts;
}

// "31 Jan 2024", "January 31, 2024", "31-Jan-24", "2024 Jan 31" or "Jan 2024".
double named_month_date(const DateParts& parts) {
  const std::vector<std::string_view>& numbers = parts.numbers;
  if (parts.words.size() > 1 || numbers.empty() || numbers.size() > 2 ||
      parts.words[0].size() < 3 || (numbers.size() == 1 && numbers[0].size() != 4))
    return NAN;
  const auto month = months_by_name().find(std::string(parts.words[0]));
  if (month == months_by_name().end()) return NAN;
  const size_t year = numbers[0].size() == 4 ? 0 : 1;
  return days_since_1970(year_of(numbers[year]), month->second,
                         numbers.size() == 1 ? 1 : value_of_digits(numbers[1 - year]));
}

DateReading numeric_date(const DateParts& parts) {
  const std::vector<std::string_view>& numbers = parts.numbers;
  const auto date = [&](int year, int month, int day) {
    if (numbers[month].size() > 2 || (day >= 0 && numbers[day].size() > 2)) return double{NAN};
    return days_since_1970(year_of(numbers[year]), value_of_digits(numbers[month]),
                           day < 0 ? 1 : value_of_digits(numbers[day]));
  };
  const auto in_any_order = [](double days) { return DateReading{days, days, days}; };
  if (parts.separator == ' ' || parts.separator == ',') return kNoDate;  // It is a list of numbers.
  if (numbers.size() == 2 && parts.separator != '.') {                   // 2024-01 or 01/2024
    const int year = numbers[0].size() == 4 ? 0 : 1;
    const int value = value_of_digits(numbers[year]);
    return value >= 1900 && value <= 2100 ? in_any_order(date(year, 1 - year, -1)) : kNoDate;
  }
  if (numbers.size() != 3) return kNoDate;
  if (numbers[0].size() == 4) return in_any_order(date(0, 1, 2));
  // Dates with points never begin with the month, and 1.2.10 is the number of a version.
  if (parts.separator == '.')
    return numbers[2].size() == 4 || numbers[1].size() + numbers[0].size() == 4
               ? DateReading{date(2, 1, 0), NAN, NAN}
               : kNoDate;
  return {date(2, 1, 0), date(2, 0, 1), date(0, 1, 2)};
}

}  // namespace

DateReading read_date(std::string_view text) {
  constexpr size_t kShortestDate = 4, kLongestDate = 64;
  if (text.size() < kShortestDate || text.size() > kLongestDate ||
      text.find_first_of(kDigits) == std::string_view::npos)
    return kNoDate;
  std::string plain = is_ascii(text) ? lowercase(text) : folded(text);
  const bool has_time = plain.find(':') != std::string::npos;
  const double time = take_time(plain);
  const DateParts parts = parts_of_date(plain);
  if (has_time && parts.numbers.empty() && parts.words.empty()) return {time, time, time};
  DateReading reading = kNoDate;
  if (!parts.words.empty()) {
    reading.fill(named_month_date(parts));
  } else if (has_time && parts.numbers.size() == 1) {
    reading.fill(compact_date(value_of_digits(parts.numbers[0])));
  } else {
    reading = numeric_date(parts);
  }
  for (double& days : reading) days += time;
  return reading;
}

double compact_date(double number) {
  if (!(number >= 1900'01'01 && number <= 2100'12'31) || number != std::floor(number)) return NAN;
  const auto digits = static_cast<int>(number);
  return days_since_1970(digits / 10'000, digits / 100 % 100, digits % 100);
}

}  // namespace edgefuse::detail
