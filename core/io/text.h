#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {

/// Changes ASCII letters only, whatever the locale.
inline std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

/// With a space for each control character, so that it can neither break a line nor steer a
/// terminal.
inline std::string on_one_line(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = ' ';
  }
  return result;
}

/// Text from a file, cut short and made safe to show in a message.
inline std::string printable(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string result(text.substr(0, kLongest));
  for (char& letter : result) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return text.size() > kLongest ? result + "..." : result;
}

/// A user's name or value for a message: in quotes, on one line, and cut short if it is long.
inline std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 60;
  return fmt::format("'{}{}'", valid_utf8(on_one_line(text.substr(0, kLongest))),
                     text.size() > kLongest ? "..." : "");
}

/// The parts between any of `separators`, empty ones too.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos;
       text.remove_prefix(std::min(end + 1, text.size()))) {
    end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

/// As in "x, y, edge_index".
template <class Strings>
std::string comma_separated(const Strings& items) {
  std::string result;
  for (const auto& item : items) result.append(result.empty() ? "" : ", ").append(item);
  return result;
}

/// Calls `action`, and puts "`subject`: " before the message of any Error from it. So parsers say
/// what is wrong, and their callers say where.
template <class Action>
auto concerning(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(subject + ": " + error.what());
  } catch (const Error& error) {
    throw Error(subject + ": " + error.what());
  }
}

}  // namespace edgefuse::detail
