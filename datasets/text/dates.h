#pragma once

#include <array>
#include <cmath>
#include <string_view>

namespace edgefuse::detail {

/// A cell's days since 1970 in UTC, for each DateOrder. NaN where it is no date in that order. A
/// date that shows its own order, as 2024-01-31 and 31 Jan 2024 do, has the same value in all.
using DateReading = std::array<double, 3>;

/// It may have a time of day and a zone. A time alone is a fraction of a day.
DateReading read_date(std::string_view text);

inline bool is_date(const DateReading& reading) {
  return !std::isnan(reading[0]) || !std::isnan(reading[1]) || !std::isnan(reading[2]);
}

/// The days since 1970 of a number such as 20240131, or NaN.
double compact_date(double number);

}  // namespace edgefuse::detail
