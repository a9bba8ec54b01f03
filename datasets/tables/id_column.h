#pragma once

// Columns whose numbers are names, and no quantities.

#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Whether it is the nodes' ids, or is named as ids are ("customer_id") and has no fractions.
bool holds_ids(const Columns& columns, int column);

/// Whether its whole numbers never repeat, and either count up by one from row to row or have a
/// name such as "account_no".
bool holds_serial_numbers(const Columns& columns, int column);

/// Whether its cells are codes of one length, of which only some are numbers: 737, 320 and CR2.
bool holds_codes(const Columns& columns, int column);

/// Whether each row has the whole number after that of the row above.
bool counts_rows(const Table& table, int column);

}  // namespace edgefuse::detail
