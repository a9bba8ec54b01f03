#pragma once

#include <map>
#include <string>

namespace edgefuse {

/// Named values as text: the form in which files keep options.
using Settings = std::map<std::string, std::string>;

}  // namespace edgefuse
