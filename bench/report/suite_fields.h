#pragma once

#include <optional>
#include <string>

#include <edgefuse/bench/suite.h>
#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {

inline bool is_eager(const SuiteCase& result) { return result.options.compile.mode == Mode::Eager; }

/// Unset unless both are known, and the second is above 0.
inline std::optional<double> ratio(std::optional<double> a, std::optional<double> b) {
  return a && b && *b > 0 ? std::optional(*a / *b) : std::nullopt;
}

/// As in "captured, pruning on".
std::string case_name(const SuiteCase& result);

/// What every format reports. All cases have the same fields, null where they do not apply.
Fields fields_of(const SuiteCase& result);

/// One JSON object, without the fields that are null.
std::string json_line(const SuiteCase& result);

}  // namespace edgefuse::detail
