#include <algorithm>
#include <array>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/date_column.h>
#include <edgefuse/datasets/text/dates.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

// pandas writes NaT, and MySQL zeros.
bool is_missing_date(std::string_view cell) {
  return means_missing(cell) || cell == "NaT" || cell.starts_with("0000-00-00");
}

DateReading date_in_cell(std::string_view cell) {
  const Reading number = read_number(cell);
  if (!number.is_number()) return read_date(cell);
  const double days = compact_date(number.mark() == ',' ? number.with_comma : number.with_point);
  return {days, days, days};
}

// With two-digit years, 49 and 50 lie a century apart, where a year may be meant.
void refuse_open_centuries(const Table& table, int column, const std::vector<double>& days) {
  constexpr double kFrom2040 = 25'567, kUntil1960 = -3'653;
  const auto first_short = [&](const auto& holds) -> std::optional<int64_t> {
    for (int64_t row = 0; row < table.rows(); ++row) {
      const auto is_digit = [](char letter, int /*unused*/) {
        return letter >= '0' && letter <= '9';
      };
      if (holds(days[row]) &&
          std::ranges::search_n(table.cell(row, column), 4, 0, is_digit).empty())
        return row;
    }
    return std::nullopt;
  };
  const std::optional<int64_t> late = first_short([](double day) { return day >= kFrom2040; });
  if (late && first_short([](double day) { return day < kUntil1960; })) {
    table.fail_at(*late, column,
                  fmt::format("the century of {} is open: write the years with four digits",
                              in_quotes(table.cell(*late, column))));
  }
}

}  // namespace

bool holds_dates(const Columns& columns, int column) {
  constexpr int64_t kSampledCells = 200;
  const Table& table = columns.table();
  const bool are_numbers = columns.census(column).is_numeric();
  int64_t dates = 0, others = 0;
  for (int64_t row = 0;
       row < table.rows() && (are_numbers ? others == 0 : dates + others < kSampledCells); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (!is_missing_date(cell)) ++(is_date(date_in_cell(cell)) ? dates : others);
  }
  return dates > 0 && (are_numbers ? others == 0 : dates >= others);
}

Dates read_dates(const Table& table, int column, std::optional<DateOrder> usual,
                 std::string_view advice) {
  std::vector<DateReading> readings(table.rows(), {NAN, NAN, NAN});
  std::vector<int> orders{0, 1, 2};  // Those that have suited every cell so far.
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_missing_date(cell)) continue;
    const DateReading& reading = readings[row] = date_in_cell(cell);
    if (!is_date(reading))
      table.fail_at(row, column, fmt::format("{} is not a date{}", in_quotes(cell), advice));
    std::erase_if(orders, [&](int order) { return std::isnan(reading[order]); });
    if (orders.empty())
      table.fail_at(row, column,
                    fmt::format("{} has its day and month in another order than the dates above it",
                                in_quotes(cell)));
  }
  Dates dates{.order = usual};
  if (usual && std::ranges::count(orders, static_cast<int>(*usual)) > 0)
    orders = {static_cast<int>(*usual)};
  if (orders.size() == 1) dates.order = static_cast<DateOrder>(orders.front());
  for (int64_t row = 0; row < table.rows(); ++row) {
    const double days = dates.days.emplace_back(readings[row][orders.front()]);
    if (std::isnan(days) ||
        std::ranges::all_of(orders, [&](int order) { return readings[row][order] == days; }))
      continue;
    std::string flags;
    for (const int order : orders)
      flags += fmt::format("{}--date-order {}", flags.empty() ? "" : " or ",
                           std::array{"dmy", "mdy", "ymd"}[order]);
    table.fail_at(row, column,
                  fmt::format("no date in the column shows which number of {} is the day and which "
                              "the month: say so with {}",
                              in_quotes(table.cell(row, column)), flags));
  }
  refuse_open_centuries(table, column, dates.days);
  return dates;
}

}  // namespace edgefuse::detail
