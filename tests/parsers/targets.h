#pragma once

#include <map>
#include <string>
#include <string_view>

namespace edgefuse::testing {

/// Reads any bytes as one format. Where that has several files, zero bytes part them. Whatever they
/// hold, it may only return or throw an Error.
using ParserTarget = void (*)(std::string_view bytes);

/// By the name of each one's folder in corpus/.
const std::map<std::string, ParserTarget>& parser_targets();

}  // namespace edgefuse::testing
