// Decides what each column becomes. encode.cpp then makes the features.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/date_column.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/tables/id_column.h>
#include <edgefuse/datasets/tables/vector_column.h>

namespace edgefuse::detail {
namespace {

constexpr std::string_view kAsMostAre =
    ", as most of its column's are. Mend it, or name the column in --categorical or --ignore";

enum class ColumnKind { Numbers, Dates, Vectors, Text, Ids };

ColumnKind kind_of_column(const Columns& columns, int column, bool by_name,
                          const LoadOptions& options) {
  if (columns.table().is_among(column, options.columns.categorical)) return ColumnKind::Text;
  const bool is_numeric = columns.census(column).is_numeric();
  if (options.version > 1) {
    if (holds_ids(columns, column)) return ColumnKind::Ids;
    if (holds_dates(columns, column)) return ColumnKind::Dates;
    if (holds_vectors(columns, column, options.columns.decimal)) return ColumnKind::Vectors;
    if (is_numeric && holds_codes(columns, column)) return ColumnKind::Text;
    if (is_numeric && !by_name && holds_serial_numbers(columns, column)) return ColumnKind::Ids;
  }
  return is_numeric ? ColumnKind::Numbers : ColumnKind::Text;
}

ColumnEncoding fit_numbers(const Columns& columns, ColumnEncoding encoding,
                           std::vector<double> values, const LoadOptions& options) {
  for (size_t row = 0; row < columns.is_too_late_to_fit.size(); ++row) {
    if (columns.is_too_late_to_fit[row]) values[row] = NAN;
  }
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return encoding;
  const auto count = static_cast<double>(values.size());
  encoding.fill = std::accumulate(values.begin(), values.end(), 0.0) / count;
  const auto [least, most] = std::ranges::minmax(values);
  if (!options.scale_features || options.normalize_features == true || (least >= -1 && most <= 1))
    return encoding;
  double squares = 0;
  for (const double value : values) squares += (value - encoding.fill) * (value - encoding.fill);
  encoding.shift = least < most ? encoding.fill : least;
  if (least < most) encoding.scale = std::sqrt(squares / count);
  return encoding;
}

// Empty if the column is to be left out.
std::vector<std::string> fit_categories(const Columns& columns, int column, ColumnKind kind,
                                        bool is_wanted, int version) {
  constexpr int64_t kMostInVersion1 = 2000;
  constexpr int64_t kMostElements = int64_t{1} << 30U;
  const Table& table = columns.table();
  const Spellings spellings(table, column);
  if (columns.role(column) == "id" && version > 1) return spellings.texts.names();
  const auto is_too_varied = [&](int64_t count) {
    return hardly_repeat(count, spellings.filled) || (version == 1 && count > kMostInVersion1) ||
           (kind == ColumnKind::Ids && spellings.never_repeat());
  };
  // Merging spellings is slow, and is not worth it for millions of names.
  if (!is_wanted && hardly_repeat(std::ssize(spellings.texts.names()) * 2 / 3, spellings.filled))
    return {};
  Categories categories({}, version);
  for (const std::string& text : spellings.texts.names()) categories.add(text);
  std::vector<std::string> names = categories.sorted();
  if (is_wanted) return names;
  if (is_too_varied(std::ssize(names))) return {};
  if (version > 1 && std::ssize(names) * table.rows() > kMostElements) {
    fail(
        "the {} categories of {} would take {} GiB as features: name it in --categorical to use "
        "it, or in --ignore",
        names.size(), in_quotes(table.name(column)),
        std::ssize(names) * table.rows() * 4 / kMostElements);
  }
  return names;
}

}  // namespace

std::vector<int> feature_columns(const Columns& columns, const std::vector<std::string>& chosen,
                                 const LoadOptions& options) {
  const Table& table = columns.table();
  std::vector<int> which;
  if (chosen == std::vector<std::string>{"none"}) return which;
  which.reserve(chosen.size());
  for (const std::string& name : chosen) {
    int id = 0;  // "id" is the column of ids, whatever its name.
    while (name == "id" && id < table.columns() && columns.role(id) != "id") ++id;
    const bool is_the_id = name == "id" && id < table.columns() && !table.find(name);
    which.push_back(is_the_id ? id : table.require(name, "a feature"));
  }
  if (chosen.empty()) which = columns.free_columns();
  std::erase_if(which, [&](int column) {
    return table.is_among(column, options.columns.ignore) ||
           (chosen.empty() && table.is_row_index(column));
  });
  return which;
}

std::vector<ColumnEncoding> fit_encodings(Columns& columns, const std::vector<int>& which,
                                          bool by_name, const LoadOptions& options) {
  const Table& table = columns.table();
  std::vector<ColumnEncoding> encodings;
  std::vector<std::string> ids, texts;
  for (const int column : which) {
    const std::string name = table.name(column);
    const ColumnKind kind =
        columns.role(column) == "weight" && !table.is_among(column, options.columns.categorical)
            ? ColumnKind::Numbers
            : kind_of_column(columns, column, by_name, options);
    if (kind == ColumnKind::Numbers) {
      encodings.push_back(
          fit_numbers(columns, {name}, columns.numbers(column, kAsMostAre), options));
    } else if (kind == ColumnKind::Dates) {
      auto [days, order] = read_dates(table, column, options.columns.date_order, kAsMostAre);
      encodings.push_back(fit_numbers(columns, {.name = name, .is_date = true, .date_order = order},
                                      std::move(days), options));
    } else if (kind == ColumnKind::Vectors) {
      int64_t element = 0;
      for (std::vector<double>& values : read_vectors(table, column, kAsMostAre))
        encodings.push_back(
            fit_numbers(columns, {.name = name, .element = element++}, std::move(values), options));
    } else if (auto categories = fit_categories(
                   columns, column, kind,
                   by_name || table.is_among(column, options.columns.categorical), options.version);
               !categories.empty()) {
      encodings.push_back({name, std::move(categories)});
    } else {
      columns.leave_out(column,
                        kind == ColumnKind::Ids ? "as an id" : "as text that hardly repeats");
      (kind == ColumnKind::Ids ? ids : texts).push_back(in_quotes(name));
    }
  }
  columns.note_all("leaving out", ids,
                   ", whose values are ids; --features or --edge-features keeps it");
  columns.note_all("leaving out", texts, ", whose text hardly repeats; --categorical keeps it");
  return encodings;
}

std::vector<ColumnRole> settle_roles(Columns& columns, const std::vector<ColumnEncoding>& encodings,
                                     const LoadOptions& options) {
  const Table& table = columns.table();
  std::vector<bool> is_a_feature(table.columns());
  for (const ColumnEncoding& encoding : encodings) is_a_feature[*table.find(encoding.name)] = true;
  for (const int column : columns.free_columns()) {
    if (is_a_feature[column]) continue;
    columns.leave_out(column, table.is_among(column, options.columns.ignore) ? "by --ignore"
                              : table.is_row_index(column) ? "as the rows' numbers"
                              : options.encoding           ? "as no feature of the model"
                                                           : "as not among the features");
  }
  return columns.roles();
}

}  // namespace edgefuse::detail
