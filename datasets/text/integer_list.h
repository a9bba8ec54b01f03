#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

/// The whole numbers of a text file, between white space. It may have any line endings, a
/// byte-order mark, UTF-16 and # comments, and may spell 12 as 1.2e+01, as numpy.savetxt does.
std::vector<int64_t> parse_integer_list(std::string_view bytes);

}  // namespace edgefuse::detail
