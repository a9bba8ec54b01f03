#pragma once

#include <optional>
#include <vector>

#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Whether most of its cells are dates, or all are numbers such as 20240131.
bool holds_dates(const Columns& columns, int column);

struct Dates {
  std::vector<double> days;        ///< Since 1970. NaN for a missing value.
  std::optional<DateOrder> order;  ///< Unset if every date showed its own.
};

/// Reads them in the one order that suits every cell, or if several do, in the order `usual`.
/// Throws if that leaves it open, and for a cell that is no date, adding `advice`.
Dates read_dates(const Table& table, int column, std::optional<DateOrder> usual,
                 std::string_view advice = "");

}  // namespace edgefuse::detail
