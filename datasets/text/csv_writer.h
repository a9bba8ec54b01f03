#pragma once

#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {

/// Appends one line of CSV. Text that a spreadsheet would run as a formula gets an apostrophe
/// before it. A null is an empty cell.
void append_csv_row(std::string& text, const std::vector<Scalar>& cells);

/// The same for one cell of text, with no comma or line end.
void append_csv_cell(std::string& text, const std::string& cell);

/// Records that have the same fields, under their names.
std::string csv_of(const std::vector<Fields>& records);

}  // namespace edgefuse::detail
