#include <charconv>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/module/read_settings.h>

namespace edgefuse::detail {
namespace {

template <class T>
T parsed(const Settings& settings, const std::string& name) {
  const std::string& text = text_setting(settings, name);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("its setting {} is {}, which is not a valid number", name, in_quotes(text));
  }
  return value;
}

}  // namespace

const std::string& text_setting(const Settings& settings, const std::string& name) {
  const auto entry = settings.find(name);
  if (entry == settings.end()) fail("it lacks the setting {}", name);
  return entry->second;
}

double number_setting(const Settings& settings, const std::string& name) {
  return parsed<double>(settings, name);
}

int64_t integer_setting(const Settings& settings, const std::string& name) {
  return parsed<int64_t>(settings, name);
}

}  // namespace edgefuse::detail
