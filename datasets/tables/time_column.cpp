#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/date_column.h>
#include <edgefuse/datasets/tables/time_column.h>

namespace edgefuse::detail {

std::optional<int> claim_time(Columns& columns, const LoadOptions& options,
                              std::vector<ColumnRole> Encoding::* roles, bool guesses) {
  const Table& table = columns.table();
  std::vector<std::string> names = options.columns.time;
  if (std::ranges::count(names, "none") > 0) return std::nullopt;
  std::erase_if(names, [&](const std::string& name) { return !table.find(name); });
  if (names.size() > 1)
    fail("it can have one column of times, and not both {} and {}", in_quotes(names[0]),
         in_quotes(names[1]));
  if (options.encoding) {
    const std::vector<ColumnRole>& model = *options.encoding.*roles;
    const auto role = std::ranges::find(model, "time", &ColumnRole::role);
    if (role == model.end()) return std::nullopt;
    return columns.claim(names.empty() ? role->name : names.front(), {}, "time");
  }
  if (!names.empty()) return columns.claim(names.front(), {}, "time");
  if (!guesses) return std::nullopt;
  for (const std::string_view name : {"time", "timestamp", "datetime", "date", "createdat"}) {
    const std::optional<int> column = table.find_usual({name});
    if (!column || !columns.is_free(*column) || table.is_among(*column, options.columns.ignore) ||
        table.is_among(*column, options.columns.edge_features))
      continue;
    if (name == "time" && table.find_usual({"date"}))
      fail(
          "it has a date and a time: name the one that orders its rows with --time, or give --time "
          "none");
    return columns.claim(*column, "time");
  }
  return std::nullopt;
}

Tensor read_times(const Columns& columns, std::optional<int> column, GraphDraft& draft) {
  if (!column) return {};
  constexpr std::string_view kAdvice = ", so it is no time; --time chooses the column, or none";
  const Table& table = columns.table();
  const bool are_dates = holds_dates(columns, *column);
  const std::vector<double> times =
      are_dates ? read_dates(table, *column, draft.options.columns.date_order, kAdvice).days
                : columns.numbers(*column, kAdvice);
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (std::isnan(times[row])) table.fail_at(row, *column, "the time is missing");
  }
  if (table.rows() > 0) draft.time_columns[are_dates] = table.name(*column);
  return tensor(times);
}

void check_times_compare(const std::map<bool, std::string>& time_columns) {
  if (time_columns.size() < 2) return;
  fail("the times in {} are dates, and those in {} are numbers: write both alike",
       in_quotes(time_columns.at(true)), in_quotes(time_columns.at(false)));
}

}  // namespace edgefuse::detail
