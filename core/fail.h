#pragma once

#include <utility>

#include <fmt/format.h>

#include <edgefuse/core/error.h>

namespace edgefuse {

/// Throws an Error with a formatted message. For our own sources: fmt stays out of public headers.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace edgefuse
