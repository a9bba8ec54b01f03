#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace edgefuse::cli {

using JsonValue = std::variant<std::nullptr_t, bool, int64_t, double, std::string>;
/// The fields of one flat object, in order.
using JsonFields = std::vector<std::pair<std::string, JsonValue>>;

/// Prints the object on one line of standard output, at once. Numbers keep all their digits.
void print_json(const JsonFields& fields);

}  // namespace edgefuse::cli
