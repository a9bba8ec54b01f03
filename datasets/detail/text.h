#pragma once

#include <string>
#include <string_view>

#include <edgefuse/core/fail.h>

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
