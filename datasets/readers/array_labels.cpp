#include <algorithm>
#include <cmath>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/tables/columns.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr double kMostClasses = 1e7;

bool holds_everywhere(const Tensor& condition) {
  return (!condition).to(DType::Int64).sum().item() == 0;
}

/// The number that the user said marks a row as unlabelled, or NaN.
double unlabelled_number(const LoadOptions& options) {
  return read_number(options.columns.unlabelled).with_point;
}

bool is_unlabelled_settled(const LoadOptions& options) {
  return options.columns.unlabelled == "none" || !std::isnan(unlabelled_number(options));
}

// NumPy's astype(str) makes "nan" and "None" of what is missing.
void refuse_doubtful_names(const std::vector<std::string>& names) {
  if (names == std::vector<std::string>{"-1", "1"}) return;
  for (const std::string& name : names) {
    if (means_missing(name) || name == "-1" || lowercase(name) == "unknown") {
      fail(
          "the label {0} may be a class, or mean no label: give --unlabelled {0} or --unlabelled "
          "none",
          in_quotes(name));
    }
  }
}

Tensor classes_of_texts(const std::vector<std::string>& texts, Dataset& data) {
  const std::string& given = data.preprocessing.columns.unlabelled;
  const Categories unlabelled({"", given == "none" ? "" : given});
  Categories found;
  for (const std::string& text : texts) {
    if (unlabelled.find(text) < 0) found.add(text);
  }
  data.class_names = found.sorted();
  if (given.empty() && data.preprocessing.version > 1) refuse_doubtful_names(data.class_names);
  const Categories classes(data.class_names);
  std::vector<int64_t> labels;
  labels.reserve(texts.size());
  for (const std::string& text : texts) labels.push_back(classes.find(text));
  return tensor(labels);
}

/// Those of the labels' `values` that are classes, ascending.
std::vector<double> classes_among(std::set<double> values, const LoadOptions& options) {
  if (is_unlabelled_settled(options)) {
    std::erase_if(values, [&](double value) { return value == unlabelled_number(options); });
    return {values.begin(), values.end()};
  }
  if (options.version > 1 && values == std::set<double>{-1, 1}) return {-1, 1};
  const auto first_class = values.lower_bound(0);
  if (options.version > 1 && std::distance(values.begin(), first_class) > 1) {
    fail(
        "it has several negative labels, such as {} and {}: give --unlabelled none if all are "
        "classes, --unlabelled VALUE if one means no label, or --task regression",
        *values.begin(), *std::prev(first_class));
  }
  return {first_class, values.end()};
}

// As uint8, -1 is 255.
bool is_a_wrapped_minus_one(const std::vector<double>& classes) {
  return classes.size() > 1 && classes.back() == UINT8_MAX &&
         classes[classes.size() - 2] < INT8_MAX;
}

Tensor classes_of_numbers(const Tensor& array, Dataset& data) {
  const LoadOptions& options = data.preprocessing;
  const std::vector<double> numbers = array.to_vector<double>();
  const double unlabelled = unlabelled_number(options);
  std::set<double> values;
  for (const double& label : numbers) {
    if (std::isnan(label) || label == unlabelled) continue;
    if (label != std::floor(label) || label >= kMostClasses) {
      fail(
          "the label of node {} is {}, but classes must be numbered 0, 1, 2 and so on; for "
          "quantities, give --task regression",
          &label - numbers.data(), label);
    }
    values.insert(label);
  }
  const std::vector<double> classes = classes_among(std::move(values), options);

  // A label is its class's number, as in PyG, unless some classes are negative.
  const bool renumbers = !classes.empty() && classes.front() < 0;
  if (renumbers) {
    for (const double value : classes) data.class_names.push_back(fmt::to_string(value));
  } else if (options.version > 1 && !classes.empty() &&
             (is_a_wrapped_minus_one(classes) ||
              !is_dense_numbering(static_cast<int64_t>(classes.back()) + 1, std::ssize(classes)))) {
    fail(
        "the label {0} would make far too many classes, as only {1} occur: number them from 0, or "
        "give --unlabelled {0} if it means no label, or --task regression for quantities",
        classes.back(), classes.size());
  }
  std::vector<int64_t> labels;
  labels.reserve(numbers.size());
  for (const double label : numbers) {
    const auto place = std::ranges::lower_bound(classes, label);
    labels.push_back(place == classes.end() || *place != label ? -1
                     : renumbers                               ? place - classes.begin()
                                                               : static_cast<int64_t>(label));
  }
  return tensor(labels);
}

/// [rows, outputs] of float32, with NaN for no label, and with flags of -1 and 1 as 0 and 1.
Tensor as_targets(const Tensor& numbers, int64_t rows, std::optional<Task> task,
                  const LoadOptions& options) {
  Tensor y = numbers.to(DType::Float32).reshape({rows, numbers.dim() == 2 ? numbers.size(1) : 1});
  if (const double unlabelled = unlabelled_number(options); !std::isnan(unlabelled))
    y = where(eq(y, unlabelled), NAN, y);
  if (options.version == 1 || task == Task::Regression || holds_everywhere(ne(y, -1))) return y;
  const Tensor is_sign = eq(abs(y), 1) | ne(y, y);
  if (holds_everywhere(is_sign)) return where(eq(y, -1), 0, y);
  if (!is_unlabelled_settled(options) && holds_everywhere(is_sign | eq(y, 0))) {
    fail(
        "it holds -1, 0 and 1: give --unlabelled -1 if that means no label, or --task regression "
        "if they are quantities");
  }
  return y;
}

}  // namespace

Tensor as_labels(const Array& array, int64_t rows, std::optional<Task> task, Dataset& data) {
  if (!array.tensor.defined() && task.value_or(Task::Classification) == Task::Classification) {
    check_one_for_each({std::ssize(array.texts)}, rows, "node");
    return classes_of_texts(array.texts, data);
  }
  const Tensor& numbers = array.numbers();
  const bool is_wide = numbers.dim() == 2 && numbers.size(0) == rows && numbers.size(1) > 1;
  if (!is_wide) check_one_for_each(numbers.shape(), rows, "node");
  if (!is_wide && task.value_or(Task::Classification) == Task::Classification)
    return classes_of_numbers(numbers, data);

  Tensor y = as_targets(numbers, rows, task, data.preprocessing);
  const bool is_binary = holds_everywhere(eq(y, 0) | eq(y, 1) | ne(y, y));
  const Tensor is_blank = !is_labelled(y);
  const bool is_one_hot = is_wide && is_binary && !holds_everywhere(is_blank) &&
                          holds_everywhere(eq(y.sum(1), 1) | is_blank);
  data.task = task.value_or(is_one_hot  ? Task::Classification
                            : is_binary ? Task::MultiLabel
                                        : Task::Regression);
  if (data.task == Task::Classification) {
    if (!is_binary || !holds_everywhere((y.sum(1) <= 1) | is_blank))
      fail("for classification, each of its rows must be zeros and at most one 1");
    return where(y.sum(1) > 0, y.argmax(1), -1);
  }
  if (data.task == Task::MultiLabel && !is_binary)
    fail("for a multi-label task it must hold 0 and 1, or NaN for no label");
  if (!holds_everywhere(ne(abs(y), HUGE_VAL))) fail("it holds a value that is infinite in float32");
  return y;
}

Tensor as_split(const Tensor& array, const Dataset& data, const Tensor& labels_as_written) {
  const auto [subject, rows] = labelled_rows(data);
  check_one_for_each(array.shape(), rows, subject);
  const std::vector<double> mask = array.to_vector<double>();
  const std::vector<bool> labelled = data.labels().defined()
                                         ? is_labelled(data.labels()).to_vector<bool>()
                                         : std::vector<bool>(rows, true);
  const bool is_open = labels_as_written.defined() && labels_as_written.numel() == rows &&
                       !is_unlabelled_settled(data.preprocessing);
  const auto written = is_open ? labels_as_written.to_vector<double>() : std::vector<double>();
  std::vector<int64_t> members;
  for (int64_t row = 0; row < rows; ++row) {
    if (mask[row] == 0) continue;
    if (mask[row] != 1)
      fail("it is {} at {} {}, but a mask holds 0 and 1", mask[row], subject, row);
    if (labelled[row]) {
      members.push_back(row);
    } else if (is_open && written[row] < 0) {
      fail(
          "it selects {0} {1}, which has no label if {2} means none: give --unlabelled {2} to "
          "leave such {0}s out, or --unlabelled none if it is a class",
          subject, row, written[row]);
    }
  }
  return tensor(members);
}

}  // namespace edgefuse::detail
