#pragma once

#include <string_view>

#include <edgefuse/datasets/text/table_header.h>

namespace edgefuse::detail {

/// Whether the line at `start` is a header, where it is all text, the edges below it are too, and
/// no table of nodes tells ids from names. Throws if nothing decides.
bool heads_edges(std::string_view text, char delimiter, size_t start, const TableHints& hints);

}  // namespace edgefuse::detail
