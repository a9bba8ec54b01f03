#pragma once

#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {

/// Appends one line of CSV. Text that a spreadsheet would run as a formula gets an apostrophe
/// before it. A null is an empty cell.
void append_csv_row(std::string& text, const std::vector<Scalar>& cells);

/// Records that have the same fields, under their names.
std::string csv_of(const std::vector<Fields>& records);

}  // namespace edgefuse::detail
