#pragma once

// Formats that edgefuse does not read. Each error names the format and the way to convert it.

#include <string_view>

namespace edgefuse::detail {

/// Throws if a file's bytes begin as those of Parquet, a spreadsheet or the like.
void refuse_binary_formats(std::string_view bytes);

/// Throws if a text is JSON, GraphML or the like, whose lines could pass for a table's rows.
void refuse_text_formats(std::string_view text);

}  // namespace edgefuse::detail
