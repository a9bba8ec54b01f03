#include <algorithm>
#include <cmath>
#include <span>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {
namespace {

constexpr double kMostClasses = 1e7;

Tensor finite_matrix(const Tensor& array, const char* row_name) {
  const Tensor x = (array.dim() == 1 ? array.unsqueeze(1) : array).to(DType::Float32).contiguous();
  const std::span values(x.data<float>(), x.numel());
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    const int64_t position = bad - values.begin();
    fail("feature {} of {} {} is {} in float32, but must be finite", position % x.size(1), row_name,
         position / x.size(1), *bad);
  }
  return x;
}

void check_one_for_each(const Shape& shape, int64_t rows, const char* row_name) {
  if (shape == Shape{rows} || shape == Shape{rows, 1}) return;
  fail("its shape is {}, but must be [{}]: one value for each {}", to_string(shape), rows,
       row_name);
}

Tensor classes_of_texts(const std::vector<std::string>& texts, Dataset& data) {
  Categories found;
  for (const std::string& text : texts) {
    if (!text.empty()) found.add(text);
  }
  data.class_names = found.sorted();
  const Categories classes(data.class_names);
  std::vector<int64_t> labels;
  labels.reserve(texts.size());
  for (const std::string& text : texts) labels.push_back(classes.find(text));
  return tensor(labels);
}

Tensor classes_of_numbers(const Tensor& array) {
  std::vector<int64_t> labels;
  for (const double label : array.to_vector<double>()) {
    if (!std::isnan(label) && (label != std::floor(label) || label >= kMostClasses)) {
      fail(
          "the label of node {} is {}, but classes must be numbered 0, 1, 2 and so on; for "
          "quantities, give --task regression",
          labels.size(), label);
    }
    labels.push_back(label >= 0 ? static_cast<int64_t>(label) : -1);
  }
  return tensor(labels);
}

// In one pass: Graph's own check takes several times the edges' memory.
std::optional<Graph> graph_if_valid(const Tensor& edge_index, int64_t nodes) {
  const int64_t edges = edge_index.size(1);
  const std::span ends(edge_index.data<int64_t>(), 2 * edges);
  if (std::max(nodes, edges) >= INT32_MAX ||
      !std::ranges::all_of(ends, [=](int64_t node) { return node >= 0 && node < nodes; }))
    return std::nullopt;
  const auto side = [&](int64_t row) {
    Tensor index = empty({edges}, {DType::Int32});
    index.assign(edge_index.select(0, row));
    return index;
  };
  return graph_of_valid_edges(side(0), side(1), nodes);
}

bool holds_everywhere(const Tensor& condition) {
  return (!condition).to(DType::Int64).sum().item() == 0;
}

}  // namespace

Tensor as_features(const Tensor& array) {
  if (array.dim() < 1 || array.dim() > 2 || array.numel() == 0) {
    fail("its shape is {}, but must be [nodes, features], not empty", to_string(array.shape()));
  }
  return finite_matrix(array, "node");
}

Tensor as_edge_features(const Tensor& array, int64_t edges) {
  if (array.dim() < 1 || array.dim() > 2 || array.size(0) != edges) {
    fail("its shape is {}, but must be [{}, features]: a row for each edge",
         to_string(array.shape()), edges);
  }
  return finite_matrix(array, "edge");
}

Tensor as_edge_weights(const Tensor& array, int64_t edges) {
  check_one_for_each(array.shape(), edges, "edge");
  return finite_matrix(array, "edge").squeeze(1);
}

Graph as_graph(Tensor array, int64_t nodes) {
  if (array.numel() == 0) return {empty({2, 0}, {.dtype = DType::Int64}), nodes};
  if (array.dim() != 2 || (array.size(0) != 2 && array.size(1) != 2)) {
    fail("its shape is {}, but must be [2, edges] or [edges, 2]", to_string(array.shape()));
  }
  if (array.size(0) != 2) array = array.transpose().contiguous();
  if (is_floating(array.dtype())) {  // As numpy.loadtxt gives.
    const std::vector<double> endpoints = array.to_vector<double>();
    for (int64_t i = 0; i < std::ssize(endpoints); ++i) {
      const double node = endpoints[i];
      if (node != std::floor(node) || node < 0 || node >= static_cast<double>(nodes)) {
        fail("edge {} has the endpoint {}, but the nodes are 0 to {}", i % array.size(1), node,
             nodes - 1);
      }
    }
    array = array.to(DType::Int64);
  }
  if (array.dtype() == DType::Int64) {
    if (auto graph = graph_if_valid(array.contiguous(), nodes)) return *graph;
  }
  return {array, nodes};
}

Tensor as_labels(const Array& array, int64_t rows, std::optional<Task> task, Dataset& data) {
  if (!array.tensor.defined() && task.value_or(Task::Classification) == Task::Classification) {
    check_one_for_each({std::ssize(array.texts)}, rows, "node");
    return classes_of_texts(array.texts, data);
  }
  const Tensor& numbers = array.numbers();
  const bool is_wide = numbers.dim() == 2 && numbers.size(0) == rows && numbers.size(1) > 1;
  if (!is_wide) check_one_for_each(numbers.shape(), rows, "node");
  if (!is_wide && task.value_or(Task::Classification) == Task::Classification)
    return classes_of_numbers(numbers);

  Tensor y = numbers.to(DType::Float32).reshape({rows, is_wide ? numbers.size(1) : 1});
  const bool is_binary = holds_everywhere(eq(y, 0) | eq(y, 1) | ne(y, y));
  const bool is_one_hot = is_wide && is_binary && holds_everywhere(eq(y.sum(1), 1));
  data.task = task.value_or(is_one_hot  ? Task::Classification
                            : is_binary ? Task::MultiLabel
                                        : Task::Regression);
  if (data.task == Task::Classification) {
    if (!is_binary || !holds_everywhere(y.sum(1) <= 1))
      fail("for classification, each of its rows must be zeros and at most one 1");
    return where(y.sum(1) > 0, y.argmax(1), -1);
  }
  if (data.task == Task::MultiLabel && !is_binary)
    fail("for a multi-label task it must hold 0 and 1, or NaN for no label");
  if (!holds_everywhere(ne(abs(y), HUGE_VAL))) fail("it holds a value that is infinite in float32");
  return y;
}

Tensor as_split(const Tensor& array, const Dataset& data) {
  const auto [subject, rows] = labelled_rows(data);
  check_one_for_each(array.shape(), rows, subject);
  const std::vector<double> mask = array.to_vector<double>();
  const std::vector<bool> labelled = data.labels().defined()
                                         ? is_labelled(data.labels()).to_vector<bool>()
                                         : std::vector<bool>(rows, true);
  std::vector<int64_t> members;
  for (int64_t row = 0; row < rows; ++row) {
    if (mask[row] == 0) continue;
    if (mask[row] != 1)
      fail("it is {} at {} {}, but a mask holds 0 and 1", mask[row], subject, row);
    if (!labelled[row]) fail("it selects {} {}, which has no label", subject, row);
    members.push_back(row);
  }
  return tensor(members);
}

}  // namespace edgefuse::detail
