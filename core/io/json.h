#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace edgefuse::detail {

/// A cell of a table, or the value of a field.
using Scalar = std::variant<std::nullptr_t, bool, int64_t, double, std::string>;
/// One flat record, in order.
using Fields = std::vector<std::pair<std::string, Scalar>>;

/// One object on one line, with each of `nested` as an object inside it. Numbers keep all their
/// digits, and those that are not finite become null.
std::string json_object(const Fields& fields,
                        const std::vector<std::pair<std::string, Fields>>& nested = {});

/// With U+FFFD for each byte that is not UTF-8, which readers of XML would refuse.
std::string valid_utf8(const std::string& text);

}  // namespace edgefuse::detail
