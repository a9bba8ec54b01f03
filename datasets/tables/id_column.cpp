#include <algorithm>
#include <cmath>

#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/id_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

bool has_a_fraction(const Table& table, int column) {
  for (int64_t row = 0; row < table.rows(); ++row) {
    const Reading reading = read_number(table.cell(row, column));
    if (reading.is_number() && reading.with_point != std::floor(reading.with_point) &&
        reading.with_comma != std::floor(reading.with_comma))
      return true;
  }
  return false;
}

// These are also names of quantities, such as "h_index" and "atomic_number".
bool may_name_an_id(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return false;
  const std::string& last = words.back();
  return is_one_of(last, {"no", "nr", "num", "number", "key", "index", "idx", "code", "ref",
                          "serial", "identifier"}) ||
         words.front() == "id" || name.ends_with('#') ||
         (last.size() > 5 && last.ends_with("id") && !last.ends_with("paid"));
}

}  // namespace

bool holds_ids(const Columns& columns, int column) {
  const Table& table = columns.table();
  return columns.role(column) == "id" ||
         (names_an_id(table.name(column)) && !has_a_fraction(table, column));
}

bool holds_serial_numbers(const Columns& columns, int column) {
  constexpr int64_t kRowsBeyondChance = 20;
  const Table& table = columns.table();
  if (table.rows() < kRowsBeyondChance) return false;
  return counts_rows(table, column) ||
         (may_name_an_id(table.name(column)) && !has_a_fraction(table, column) &&
          Spellings(table, column).never_repeat());
}

bool holds_codes(const Columns& columns, int column) {
  if (columns.census(column).texts == 0) return false;
  const Table& table = columns.table();
  size_t length = 0;
  bool has_a_code = false;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (means_missing(cell)) continue;
    if (length == 0) length = cell.size();
    if (cell.size() != length ||
        cell.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string_view::npos)
      return false;
    // "10K" is a quantity, "O5" a slip of the finger, and "ERR" a remark.
    has_a_code = has_a_code || (cell.find_first_of("0123456789OI") > 0 &&
                                cell.find_first_of("0123456789") != std::string_view::npos);
  }
  return has_a_code;
}

bool counts_rows(const Table& table, int column) {
  const std::optional<int64_t> first =
      table.rows() > 0 ? whole_number(table.cell(0, column)) : std::nullopt;
  if (!first || *first > INT64_MAX - table.rows()) return false;
  for (int64_t row = 1; row < table.rows(); ++row) {
    if (whole_number(table.cell(row, column)) != *first + row) return false;
  }
  return true;
}

}  // namespace edgefuse::detail
