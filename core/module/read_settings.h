#pragma once

#include <cstdint>
#include <string>

#include <edgefuse/core/module/settings.h>

namespace edgefuse::detail {

// Each throws if the setting is missing or malformed.
const std::string& text_setting(const Settings& settings, const std::string& name);
double number_setting(const Settings& settings, const std::string& name);
int64_t integer_setting(const Settings& settings, const std::string& name);

}  // namespace edgefuse::detail
