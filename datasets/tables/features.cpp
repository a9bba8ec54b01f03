#include <algorithm>
#include <cmath>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/features.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostCategories = 2000;
constexpr int64_t kFewRows = 8;

/// Says once what many columns may have in common.
void note_columns(const Columns& columns, std::vector<std::string> names, std::string_view before,
                  std::string_view after) {
  constexpr size_t kMostListed = 8;
  if (names.empty()) return;
  if (const size_t count = names.size(); count > kMostListed) {
    names.resize(kMostListed);
    names.back() = fmt::format("and {} more", count - kMostListed + 1);
  }
  columns.note(fmt::format("{} {}{}", before, comma_separated(names), after));
}

ColumnEncoding fit_numbers(std::string name, std::vector<double> values, bool scales) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  ColumnEncoding encoding{std::move(name)};
  if (values.empty()) return encoding;
  const auto count = static_cast<double>(values.size());
  encoding.fill = std::accumulate(values.begin(), values.end(), 0.0) / count;
  const auto [least, most] = std::ranges::minmax(values);
  if (!scales || (least >= -1 && most <= 1)) return encoding;
  double squares = 0;
  for (const double value : values) squares += (value - encoding.fill) * (value - encoding.fill);
  encoding.shift = least < most ? encoding.fill : least;
  if (least < most) encoding.scale = std::sqrt(squares / count);
  return encoding;
}

std::vector<std::string> fit_categories(const Table& table, int column, bool is_wanted) {
  Categories categories;
  int64_t filled = 0;
  for (int64_t row = 0; row < table.rows() && (is_wanted || categories.size() <= kMostCategories);
       ++row) {
    if (table.cell(row, column).empty()) continue;
    categories.add(table.cell(row, column));
    ++filled;
  }
  const auto count = static_cast<int64_t>(categories.size());
  const bool hardly_repeats = categories.size() > kMostCategories ||
                              (filled >= kFewRows && count == filled) ||
                              count > std::max(4 * kFewRows, filled / 2);
  return hardly_repeats && !is_wanted ? std::vector<std::string>() : categories.sorted();
}

int64_t width_of(const ColumnEncoding& encoding) {
  return std::max<int64_t>(1, std::ssize(encoding.categories));
}

}  // namespace

std::vector<int> feature_columns(const Columns& columns, const std::vector<std::string>& chosen,
                                 const LoadOptions& options) {
  const Table& table = columns.table();
  std::vector<int> which;
  if (chosen == std::vector<std::string>{"none"}) return which;
  which.reserve(chosen.size());
  for (const std::string& name : chosen) which.push_back(table.require(name, "a feature"));
  if (chosen.empty()) which = columns.free_columns();
  std::erase_if(which, [&](int column) {
    return table.is_among(column, options.columns.ignore) ||
           (chosen.empty() && table.is_row_index(column));
  });
  return which;
}

std::vector<ColumnEncoding> fit_encodings(const Columns& columns, const std::vector<int>& which,
                                          bool by_name, const LoadOptions& options) {
  const Table& table = columns.table();
  const bool scales = options.scale_features && options.normalize_features != true;
  std::vector<ColumnEncoding> encodings;
  std::vector<std::string> left_out;
  for (const int column : which) {
    const std::string name = table.name(column);
    const bool is_categorical = table.is_among(column, options.columns.categorical);
    if (!is_categorical && columns.census(column).is_numeric()) {
      const char* advice =
          ", as most of its column's are. Mend it, or name the column in --categorical or --ignore";
      encodings.push_back(fit_numbers(name, columns.numbers(column, advice), scales));
    } else if (auto categories = fit_categories(table, column, by_name || is_categorical);
               !categories.empty()) {
      encodings.push_back({name, std::move(categories)});
    } else {
      left_out.push_back(in_quotes(name));
    }
  }
  note_columns(columns, left_out, "leaving out",
               ", whose text hardly repeats; --categorical keeps it");
  return encodings;
}

Tensor encode(const Columns& columns, const std::vector<ColumnEncoding>& encodings) {
  if (encodings.empty()) return {};
  const Table& table = columns.table();
  int64_t width = 0;
  for (const ColumnEncoding& encoding : encodings) width += width_of(encoding);
  const Tensor features = zeros({table.rows(), width});
  auto* first = features.mutable_data<float>();
  std::vector<std::string> with_gaps;
  std::vector<std::string> with_strangers;
  for (const ColumnEncoding& encoding : encodings) {
    const int column = table.require(encoding.name, "a feature of the model");
    bool is_incomplete = false;
    if (encoding.categories.empty()) {
      const std::vector<double> values = columns.numbers(column);
      for (int64_t row = 0; row < table.rows(); ++row) {
        is_incomplete = is_incomplete || std::isnan(values[row]);
        first[row * width] = static_cast<float>(
            ((std::isnan(values[row]) ? encoding.fill : values[row]) - encoding.shift) /
            encoding.scale);
      }
    } else {
      const Categories categories(encoding.categories);
      for (int64_t row = 0; row < table.rows(); ++row) {
        const int64_t place = categories.find(table.cell(row, column));
        if (place >= 0) first[row * width + place] = 1;
        is_incomplete = is_incomplete || (place < 0 && !table.cell(row, column).empty());
      }
    }
    if (is_incomplete && encoding.categories.empty())
      with_gaps.push_back(fmt::format("{} with {:.6g}", in_quotes(encoding.name), encoding.fill));
    if (is_incomplete && !encoding.categories.empty())
      with_strangers.push_back(in_quotes(encoding.name));
    first += width_of(encoding);
  }
  note_columns(columns, with_gaps, "filling the empty cells of", "");
  note_columns(columns, with_strangers,
               "taking for empty the categories that the model never saw, in", "");
  return features;
}

}  // namespace edgefuse::detail
