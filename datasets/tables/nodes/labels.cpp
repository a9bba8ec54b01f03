#include <algorithm>
#include <cmath>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/nodes/labels.h>
#include <edgefuse/datasets/tables/nodes/unlabelled.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kFewClasses = 10;
constexpr size_t kMostLikelyClasses = 100;
// Fewer may all differ by chance.
constexpr int64_t kFewLabels = 4;

Task likely_task(const Columns& columns, const std::vector<int>& which, int version) {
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
  const bool never_repeat =
      version > 1 && census.numbers >= kFewLabels && std::ssize(values) == census.numbers;
  const bool are_classes =
      are_whole && !never_repeat &&
      (values.size() <= kMostLikelyClasses || 10 * std::ssize(values) <= census.numbers);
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

// The classes that a cell names.
std::vector<std::string_view> classes_in(std::string_view cell, bool is_a_list) {
  if (cell.empty()) return {};
  if (!is_a_list) return {cell};
  std::vector<std::string_view> names;
  for (const std::string_view part : split(cell, ";|,")) {
    constexpr std::string_view kWrapping = " []'";  // As Python prints a list.
    const size_t first = part.find_first_not_of(kWrapping);
    if (first != std::string_view::npos)
      names.push_back(part.substr(first, part.find_last_not_of(kWrapping) + 1 - first));
  }
  return names;
}

std::vector<std::string> all_classes(const Columns& columns, int column, bool are_lists,
                                     int version) {
  const Spellings spellings(columns.table(), column);
  const std::string name = in_quotes(columns.table().name(column));
  Categories classes({}, version);
  std::set<std::string> notes;
  for (const std::string& cell : spellings.texts.names()) {
    if (!are_lists && cell.find_first_of(";|") != std::string::npos)
      notes.emplace("taking each label for one class; --task multilabel splits them at ; and |");
    for (const std::string_view part : classes_in(cell, are_lists)) {
      if (classes.add(part))
        notes.emplace("taking labels that differ only in letter case for one class");
    }
  }
  for (const std::string& note : notes) columns.note(note);
  std::vector<std::string> names = classes.sorted();
  if (are_lists || version == 1) return names;
  if (names.size() == 1) {
    fail(
        "every label in {} is {}, and one class leaves nothing to learn: name another column with "
        "--label, or leave this one out with --ignore",
        name, in_quotes(names.front()));
  }
  if (spellings.filled >= kFewLabels && std::ssize(names) == spellings.filled)
    fail("the labels in {} never repeat, so they are no classes: name another column with --label",
         name);
  return names;
}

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
  data.class_names = options.encoding ? options.encoding->classes
                                      : all_classes(columns, column, are_lists, options.version);
  const Categories classes(data.class_names, options.version);
  const int64_t rows = columns.table().rows();
  const auto count = std::ssize(data.class_names);
  data.y = are_lists ? full({rows, count}, NAN) : full({rows}, -1, {.dtype = DType::Int64});
  for (int64_t row = 0; row < rows; ++row) {
    const std::string_view cell = columns.table().cell(row, column);
    if (cell.empty()) continue;
    if (!are_lists) {
      data.y.data_to_fill<int64_t>()[row] = classes.find(cell);
      continue;
    }
    float* flags = data.y.data_to_fill<float>() + row * count;
    std::fill_n(flags, count, 0.0F);
    for (const std::string_view name : classes_in(cell, are_lists)) {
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
  auto* first = data.y.data_to_fill<float>();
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

bool holds_display_names(const Columns& columns, int column) {
  const Spellings spellings(columns.table(), column);
  if (spellings.filled == 0) return true;
  if (columns.census(column).is_numeric() || spellings.filled < kFewLabels) return false;
  return spellings.never_repeat() ||
         hardly_repeat(std::ssize(spellings.texts.names()), spellings.filled);
}

void read_labels(Columns& columns, const std::vector<int>& which, const LoadOptions& options,
                 Dataset& data) {
  for (const int column : which) clear_unlabelled(columns, column, options);
  data.task = options.task ? *options.task : likely_task(columns, which, options.version);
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
