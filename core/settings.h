#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace edgefuse {

/// Named values as text: the form in which files keep options.
using Settings = std::map<std::string, std::string>;

namespace detail {

// Each throws if the setting is missing or malformed.
const std::string& text_setting(const Settings& settings, const std::string& name);
double number_setting(const Settings& settings, const std::string& name);
int64_t integer_setting(const Settings& settings, const std::string& name);

}  // namespace detail
}  // namespace edgefuse
