#include <algorithm>
#include <cmath>
#include <span>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/csv_writer.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/save.h>

namespace edgefuse {
namespace {

using Values = std::span<const float>;

/// Names the rows of a table: by one cell each, or for pairs by two.
struct RowNames {
  std::vector<detail::Scalar> header;
  std::function<void(std::string& text, int64_t row)> append;
};

void check_rows(const Tensor& values, const std::pair<const char*, int64_t>& rows) {
  if (values.dim() == 2 && values.size(0) == rows.second) return;
  fail("cannot save values of shape {} for {} {}s", to_string(values.shape()), rows.second,
       rows.first);
}

RowNames nodes_of(const Dataset& data) {
  return {{"id"}, [&data](std::string& text, int64_t node) {
            detail::append_csv_cell(text, data.id(node));
          }};
}

RowNames labelled_rows_of(const Dataset& data) {
  if (data.labels_graphs())
    return {{"graph"}, [](std::string& text, int64_t graph) { text += std::to_string(graph); }};
  if (data.task != Task::Link) return nodes_of(data);
  return {{"source", "target"},
          [&data, ends = data.pairs.to_vector<int64_t>()](std::string& text, int64_t pair) {
            detail::append_csv_cell(text, data.id(ends[pair]));
            detail::append_csv_cell(text += ',', data.id(ends[ends.size() / 2 + pair]));
          }};
}

/// For each row: its name, what `describe` makes of its values if that is given, and those.
std::string csv_of_rows(const RowNames& rows, const Tensor& matrix,
                        const std::function<std::string(int64_t row)>& describe = {}) {
  const std::vector<float> values = matrix.to_vector<float>();
  const int64_t width = matrix.size(1);
  std::string text;
  detail::append_csv_row(text, rows.header);
  for (int64_t row = 0; row < matrix.size(0); ++row) {
    rows.append(text, row);
    if (describe) detail::append_csv_cell(text += ',', describe(row));
    for (const float value : Values(values).subspan(row * width, width))
      fmt::format_to(std::back_inserter(text), ",{}", value);
    text += '\n';
  }
  return text;
}

void save_values(RowNames rows, const Tensor& values, const std::filesystem::path& path) {
  for (int64_t column = 0; column < values.size(1); ++column) rows.header.emplace_back(column);
  const bool as_csv = detail::lowercase(path.extension().string()) == ".csv";
  detail::write_file_atomically(path,
                                as_csv ? csv_of_rows(rows, values) : detail::encode_npy(values));
}

}  // namespace

void save_predictions(const Dataset& data, const Tensor& outputs,
                      const std::filesystem::path& path) {
  check_rows(outputs, detail::labelled_rows(data));
  const NoGrad no_grad;
  const int64_t width = outputs.size(1);
  std::vector<std::string> names = data.class_names;
  while (std::ssize(names) < width) names.push_back(std::to_string(names.size()));
  const bool regresses = data.task == Task::Regression;
  RowNames rows = labelled_rows_of(data);
  std::vector<detail::Scalar>& header = rows.header;
  if (data.task == Task::Link) {
    header.insert(header.end(), {"score", "probability"});
    detail::write_file_atomically(path, csv_of_rows(rows, cat({outputs, sigmoid(outputs)}, 1)));
    return;
  }
  if (!regresses || width == 1) header.emplace_back("prediction");
  for (int64_t i = 0; i < width && (!regresses || width > 1); ++i)
    header.emplace_back(fmt::format("{}_{}", regresses ? "prediction" : "p", names[i]));
  if (regresses) {
    detail::write_file_atomically(path, csv_of_rows(rows, outputs));
    return;
  }

  const std::vector<float> logits = outputs.to_vector<float>();
  const auto prediction = [&](int64_t node) {
    const Values row = Values(logits).subspan(node * width, width);
    if (std::ranges::any_of(row, [](float logit) { return std::isnan(logit); }))
      return std::string();
    if (data.task == Task::Classification)
      return names[std::ranges::max_element(row) - row.begin()];
    std::string chosen;
    for (int64_t i = 0; i < width; ++i) {
      if (row[i] > 0) chosen.append(chosen.empty() ? "" : "|").append(names[i]);
    }
    return chosen;
  };
  const Tensor probabilities =
      data.task == Task::Classification ? softmax(outputs, 1) : sigmoid(outputs);
  detail::write_file_atomically(path, csv_of_rows(rows, probabilities, prediction));
}

void save_outputs(const Dataset& data, const Tensor& outputs, const std::filesystem::path& path) {
  check_rows(outputs, detail::labelled_rows(data));
  save_values(labelled_rows_of(data), outputs, path);
}

void save_node_values(const Dataset& data, const Tensor& values,
                      const std::filesystem::path& path) {
  check_rows(values, {"node", data.num_nodes()});
  save_values(nodes_of(data), values, path);
}

void save_attention(const Dataset& data, const std::vector<Edges>& layers,
                    const std::filesystem::path& path) {
  std::string text = "layer,source,target,head,weight\n";
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    const auto& [graph, weights] = layers[layer];
    if (graph.num_nodes() != data.num_nodes() || weights.dim() != 2 ||
        weights.size(0) != graph.num_edges()) {
      fail("cannot save attention of shape {} on {} nodes and {} edges, for data of {} nodes",
           to_string(weights.shape()), graph.num_nodes(), graph.num_edges(), data.num_nodes());
    }
    const auto sources = graph.sources().index().to_vector<int32_t>();
    const auto targets = graph.targets().index().to_vector<int32_t>();
    const std::vector<float> values = weights.to_vector<float>();
    const int64_t heads = weights.size(1);
    for (int64_t edge = 0; edge < graph.num_edges(); ++edge) {
      std::string start = std::to_string(layer);
      for (const int32_t node : {sources[edge], targets[edge]})
        detail::append_csv_cell(start += ',', data.id(node));
      for (int64_t head = 0; head < heads; ++head)
        fmt::format_to(std::back_inserter(text), "{},{},{}\n", start, head,
                       values[edge * heads + head]);
    }
  }
  detail::write_file_atomically(path, text);
}

}  // namespace edgefuse
