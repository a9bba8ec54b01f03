#pragma once

#include <cstdio>

#include <edgefuse/core/io/json.h>

namespace edgefuse::cli {

using detail::Fields;
using detail::Scalar;

/// Prints the object on one line of standard output, at once.
inline void print_json(const Fields& fields) {
  std::puts(detail::json_object(fields).c_str());
  std::fflush(stdout);
}

}  // namespace edgefuse::cli
