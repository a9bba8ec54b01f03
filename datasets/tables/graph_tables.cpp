#include <algorithm>
#include <cmath>
#include <utility>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/column_choices.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/graph_tables.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

// Its first word must say so, and a cell must be the sum or mean of its column: a firm may be
// called Total too.
bool ends_in_totals(const Table& table) {
  constexpr double kRounding = 1e-3;
  const int64_t last = table.rows() - 1;
  int first = 0;
  while (last > 1 && first + 1 < table.columns() && table.cell(last, first).empty()) ++first;
  if (last < 2 ||
      !is_one_of(plain_name(table.cell(last, first)),
                 {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "average", "mean"}))
    return false;
  bool is_all_empty = table.columns() > 2;
  for (int column = first + 1; column < table.columns(); ++column) {
    is_all_empty = is_all_empty && table.cell(last, column).empty();
    for (const auto mark : {&Reading::with_point, &Reading::with_comma}) {
      double sum = 0, count = 0;
      for (int64_t row = 0; row < last; ++row) {
        const double value = read_number(table.cell(row, column)).*mark;
        if (std::isnan(value)) continue;
        sum += value;
        ++count;
      }
      const double total = read_number(table.cell(last, column)).*mark;
      const bool averages = is_one_of(plain_name(table.cell(last, first)), {"average", "mean"});
      if (count > 0 &&
          std::abs((averages ? sum / count : sum) - total) <= kRounding * std::abs(total))
        return true;
    }
  }
  return is_all_empty;
}

}  // namespace

bool has_a_name(const Row& row, const std::vector<std::string_view>& usual,
                const std::vector<std::string>& named) {
  return std::ranges::any_of(row, [&](const std::string& cell) {
    const std::string plain = plain_name(cell);
    const auto is_it = [&](const std::string& name) {
      return name != "none" && !whole_number(name) && plain_name(name) == plain;
    };
    return !plain.empty() &&
           (std::ranges::count(usual, plain) > 0 || std::ranges::any_of(named, is_it));
  });
}

Columns GraphDraft::open(const std::string& file, std::string text, TableHints hints) {
  hints.version = options.version;
  Columns columns(file, Table(std::move(text), hints), options.columns.decimal, options.version);
  if (const int64_t rows = columns.table().rows();
      options.version > 1 && ends_in_totals(columns.table())) {
    columns.note(
        fmt::format("leaving out line {}, which holds totals", columns.table().line(rows - 1)));
    std::vector<bool> keep(rows, true);
    keep.back() = false;
    columns.keep_rows(keep);
  }
  for (const auto names : kChoicesForEitherTable) {
    for (const std::string& name : options.columns.*names) {
      if (columns.table().find(name)) columns_met.insert(name);
    }
  }
  return columns;
}

}  // namespace edgefuse::detail
