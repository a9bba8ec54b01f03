#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/date_column.h>
#include <edgefuse/datasets/tables/time_column.h>
#include <edgefuse/datasets/text/dates.h>

namespace edgefuse::detail {
namespace {

bool holds_times_of_day(const Table& table, int column) {
  const std::string_view cell = table.rows() > 0 ? table.cell(0, column) : "";
  const double days = read_date(cell)[0];
  return days >= 0 && days < 1 && cell.find("1970") == std::string_view::npos;
}

// Any date of an event is more likely its time than a feature, and the other mistake would leak.
std::optional<int> guess_time(const Columns& columns, const TableOptions& given) {
  const Table& table = columns.table();
  std::vector<int> usual, dated;
  for (const int column : columns.free_columns()) {
    if (table.is_among(column, given.edge_features) || table.is_among(column, given.categorical) ||
        names_an_id(table.name(column)) || holds_times_of_day(table, column))
      continue;
    if (is_one_of(plain_name(table.name(column)),
                  {"time", "timestamp", "ts", "datetime", "date"})) {
      usual.push_back(column);
    } else if (holds_dates(columns, column)) {
      dated.push_back(column);
    }
  }
  const std::vector<int>& found = usual.empty() ? dated : usual;
  if (found.size() > 1)
    fail("{} and {} could both say when a row came to be: choose with --time, or give --time none",
         in_quotes(table.name(found[0])), in_quotes(table.name(found[1])));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace

std::optional<int> claim_time(Columns& columns, const LoadOptions& options,
                              std::vector<ColumnRole> Encoding::* roles, bool guesses) {
  const Table& table = columns.table();
  std::vector<std::string> names = options.columns.time;
  if (names == std::vector<std::string>{"none"}) return std::nullopt;
  if (std::ranges::count(names, "none") > 0) fail("--time takes none, or columns, and not both");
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
  const std::optional<int> column = guesses ? guess_time(columns, options.columns) : std::nullopt;
  return column ? std::optional(columns.claim(*column, "time")) : std::nullopt;
}

Tensor read_times(const Columns& columns, std::optional<int> column, GraphDraft& draft) {
  if (!column) return {};
  constexpr std::string_view kAdvice = ", so it is no time; --time chooses the column, or none";
  const Table& table = columns.table();
  if (holds_times_of_day(table, *column)) table.fail_at(0, *column, "the time has no date");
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

void fit_to_early_rows(Columns& columns, const Tensor& times, const Tensor& labels,
                       const LoadOptions& options) {
  if (!times.defined()) return;
  std::vector<double> sorted =
      (labels.defined() ? times.rows(is_labelled(labels)) : times).to_vector<double>();
  if (sorted.empty()) return;
  std::ranges::sort(sorted);
  const double share = std::clamp(options.split[0], 0.0, 1.0);
  const auto last = static_cast<size_t>(share * static_cast<double>(sorted.size() - 1));
  columns.is_too_late_to_fit = (times > sorted[last]).to_vector<bool>();
}

void check_times_compare(const std::map<bool, std::string>& time_columns) {
  if (time_columns.size() < 2) return;
  fail("the times in {} are dates, and those in {} are numbers: write both alike",
       in_quotes(time_columns.at(true)), in_quotes(time_columns.at(false)));
}

}  // namespace edgefuse::detail
