#include <algorithm>
#include <cmath>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/labels.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kFewClasses = 10;
constexpr size_t kMostLikelyClasses = 100;

Task likely_task(const Columns& columns, const std::vector<int>& which) {
  const Census census = columns.census(which.front());
  if (which.size() == 1 && (census.numbers == 0 || census.texts > 0)) return Task::Classification;
  std::set<double> values;
  for (const int column : which) {
    for (const double value : columns.numbers(column)) {
      if (!std::isnan(value)) values.insert(value);
    }
  }
  if (which.size() > 1) {
    return std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; })
               ? Task::MultiLabel
               : Task::Regression;
  }
  const bool are_whole =
      std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  const bool are_classes = are_whole && (values.size() <= kMostLikelyClasses ||
                                         10 * std::ssize(values) <= census.numbers);
  const std::string name = in_quotes(columns.table().name(which.front()));
  // Many numbers that do not count up from the start may well be ages or years.
  if (are_classes && values.size() > kFewClasses &&
      *values.rbegin() > static_cast<double>(values.size())) {
    columns.note(fmt::format(
        "taking the {} values of {} for classes; for a quantity, give --task regression",
        values.size(), name));
  }
  if (are_classes) return Task::Classification;
  columns.note(
      fmt::format("taking {} for a quantity, and so the task for regression; --task classification "
                  "overrides that",
                  name));
  return Task::Regression;
}

/// The classes that each cell of a column names.
class ClassCells {
 public:
  ClassCells(const Columns& columns, int column, bool are_lists)
      : columns_(columns),
        column_(column),
        are_lists_(are_lists),
        holds_numbers_(columns.census(column).texts == 0) {}

  // Among words, "none" is likely to be a class.
  bool is_unlabelled(int64_t row) const {
    const std::string_view cell = columns_.table().cell(row, column_);
    return means_missing(cell) &&
           (holds_numbers_ || (lowercase(cell) != "none" && cell != "-" && cell != "Na"));
  }

  std::vector<std::string_view> names(int64_t row) const {
    if (is_unlabelled(row)) return {};
    const std::string_view cell = columns_.table().cell(row, column_);
    if (!are_lists_) return {cell};
    std::vector<std::string_view> names;
    for (const std::string_view part : split(cell, ";|,")) {
      constexpr std::string_view kWrapping = " []'";  // As Python prints a list.
      const size_t first = part.find_first_not_of(kWrapping);
      if (first != std::string_view::npos)
        names.push_back(part.substr(first, part.find_last_not_of(kWrapping) + 1 - first));
    }
    return names;
  }

  std::vector<std::string> all() const {
    const Table& table = columns_.table();
    Categories classes;
    std::set<std::string> notes;
    for (int64_t row = 0; row < table.rows(); ++row) {
      const std::string_view cell = table.cell(row, column_);
      if (is_unlabelled(row) && !cell.empty())
        notes.insert(fmt::format("taking the label {} for no label", in_quotes(cell)));
      if (cell.starts_with("-1") && whole_number(cell) == -1)
        notes.emplace("taking the label -1 for a class; an unlabelled node has an empty cell");
      if (!are_lists_ && cell.find_first_of(";|") != std::string_view::npos)
        notes.emplace("taking each label for one class; --task multilabel splits them at ; and |");
      for (const std::string_view name : names(row)) {
        if (classes.add(name))
          notes.emplace("taking labels that differ only in letter case for one class");
      }
    }
    for (const std::string& note : notes) columns_.note(note);
    return classes.sorted();
  }

 private:
  const Columns& columns_;
  int column_;
  bool are_lists_;
  bool holds_numbers_;
};

void note_lone_classes(const Columns& columns, const Dataset& data) {
  std::vector<int64_t> sizes(data.class_names.size());
  for (const int64_t label : data.y.to_vector<int64_t>()) {
    if (label >= 0) ++sizes[label];
  }
  const auto lone = std::ranges::find(sizes, 1);
  if (lone == sizes.end() || std::ranges::max(sizes) < 3) return;
  columns.note(fmt::format("the class {} has only one node: is it misspelt?",
                           in_quotes(data.class_names[lone - sizes.begin()])));
}

void read_classes(const Columns& columns, int column, const LoadOptions& options, Dataset& data) {
  const bool are_lists = data.task == Task::MultiLabel;
  const ClassCells cells(columns, column, are_lists);
  data.class_names = options.encoding ? options.encoding->classes : cells.all();
  const Categories classes(data.class_names);
  const int64_t rows = columns.table().rows();
  const auto count = std::ssize(data.class_names);
  data.y = are_lists ? full({rows, count}, NAN) : full({rows}, -1, {.dtype = DType::Int64});
  for (int64_t row = 0; row < rows; ++row) {
    if (cells.is_unlabelled(row)) continue;
    if (!are_lists) {
      data.y.mutable_data<int64_t>()[row] = classes.find(cells.names(row).front());
      continue;
    }
    float* flags = data.y.mutable_data<float>() + row * count;
    std::fill_n(flags, count, 0.0F);
    for (const std::string_view name : cells.names(row)) {
      if (const int64_t place = classes.find(name); place >= 0) flags[place] = 1;
    }
  }
}

// As with timestamps, which are far larger than their differences.
void note_lost_precision(const Columns& columns, int column, const std::vector<double>& values) {
  double least = HUGE_VAL, most = -HUGE_VAL, error = 0;
  for (const double value : values) {
    least = std::fmin(least, value);
    most = std::fmax(most, value);
    error = std::fmax(error, std::abs(value - static_cast<float>(value)));
  }
  if (most > least && 100 * error > most - least) {
    columns.note(fmt::format(
        "float32 rounds {} by up to {:.2g}, in a range of {:.2g}: subtract a constant first",
        in_quotes(columns.table().name(column)), error, most - least));
  }
}

void read_targets(const Columns& columns, const std::vector<int>& which, Dataset& data) {
  const Table& table = columns.table();
  data.y = empty({table.rows(), std::ssize(which)});
  auto* first = data.y.mutable_data<float>();
  for (const int column : which) {
    data.class_names.push_back(table.name(column));
    const std::vector<double> values = columns.numbers(column);
    note_lost_precision(columns, column, values);
    for (int64_t row = 0; row < table.rows(); ++row) {
      if (data.task == Task::MultiLabel && !std::isnan(values[row]) && values[row] != 0 &&
          values[row] != 1) {
        table.fail_at(row, column,
                      fmt::format("{} is not 0 or 1, as one of several labels must be",
                                  in_quotes(table.cell(row, column))));
      }
      first[row * std::ssize(which)] = static_cast<float>(values[row]);
    }
    ++first;
  }
}

}  // namespace

void read_labels(const Columns& columns, const std::vector<int>& which, const LoadOptions& options,
                 Dataset& data) {
  data.task = options.task ? *options.task : likely_task(columns, which);
  if (data.task == Task::Classification && which.size() > 1)
    fail("classification has one label column, not {}", which.size());
  if (data.task == Task::Regression || which.size() > 1) {
    read_targets(columns, which, data);
  } else {
    read_classes(columns, which.front(), options, data);
    if (data.task == Task::Classification && !options.encoding) note_lone_classes(columns, data);
  }
}

}  // namespace edgefuse::detail
