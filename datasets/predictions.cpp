#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/datasets/tables/edges/sides.h>
#include <edgefuse/datasets/text/csv_writer.h>
#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse {
namespace {

using Values = std::span<const float>;

/// Files are written in pieces of about so many values.
constexpr int64_t kValuesAPiece = 65'536;

/// Names the rows of a table: by one cell each, or for pairs by two.
struct RowNames {
  const char* subject;
  std::vector<detail::Scalar> header;
  std::function<void(std::string& text, int64_t row)> append;
  /// Any cells that end each row, and their names.
  std::vector<detail::Scalar> last_names;
  std::function<void(std::string& text, int64_t row)> append_last;
};

void check_rows(const Tensor& values, const std::pair<const char*, int64_t>& rows) {
  if (values.dim() == 2 && values.size(0) == rows.second) return;
  fail("cannot save values of shape {} for {} {}s", to_string(values.shape()), rows.second,
       rows.first);
}

RowNames nodes_of(const Dataset& data) {
  return {"node", {"id"}, [&data](std::string& text, int64_t node) {
            detail::append_csv_cell(text, data.id(node));
          }};
}

RowNames labelled_rows_of(const Dataset& data) {
  if (data.labels_graphs())
    return {"graph", {"graph"}, [&data](std::string& text, int64_t graph) {
              detail::append_csv_cell(
                  text, data.graph_ids ? (*data.graph_ids)[graph] : std::to_string(graph));
            }};
  if (data.task != Task::Link) return nodes_of(data);
  return {"pair",
          {"source", "target"},
          [&data, ends = data.pairs.to_vector<int64_t>()](std::string& text, int64_t pair) {
            detail::append_csv_cell(text, data.id(ends[pair]));
            detail::append_csv_cell(text += ',', data.id(ends[ends.size() / 2 + pair]));
          }};
}

/// Of typed tables, keeps the rows of the labelled type, and has them named by their own ids.
Tensor of_labelled_type(const Dataset& data, const Tensor& outputs, RowNames& rows) {
  const std::vector<TableEncoding> types =
      data.preprocessing.encoding.value_or(Encoding()).node_types;
  const auto type = std::ranges::find(types, true, &TableEncoding::is_labelled);
  if (type == types.end()) return outputs;
  const auto [first, end] = nodes_of_type(data, type->name);
  rows.append = [&data, start = first, prefix = type->name.size() + 1](std::string& text,
                                                                       int64_t row) {
    detail::append_csv_cell(text, data.id(start + row).substr(prefix));
  };
  return outputs.slice(0, first, end);
}

/// The names of the classes whose values are above 0, as in "a|c".
std::string chosen_among(const std::vector<std::string>& names, Values values) {
  std::string chosen;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] > 0) chosen.append(chosen.empty() ? "" : "|").append(names[i]);
  }
  return chosen;
}

std::vector<std::string> names_of_outputs(const Dataset& data, int64_t count) {
  std::vector<std::string> names = data.class_names;
  while (std::ssize(names) < count) names.push_back(std::to_string(names.size()));
  return names;
}

void end_with_truth(const Dataset& truth, int64_t count, RowNames& rows) {
  if (!truth.labels().defined() || truth.task == Task::Link)
    fail("{} has no labels of nodes or graphs to write beside the predictions", truth.name);
  const Tensor& y = truth.labels();
  const auto [first, end] = truth.labels_graphs() ? std::pair<int64_t, int64_t>(0, y.size(0))
                                                  : detail::labelled_type_or_all(truth);
  if (end - first != count)
    fail("cannot write {} labels beside {} predictions", end - first, count);
  std::vector<const char*> parts(y.size(0), "");
  for (const auto& [name, split] :
       {std::pair{"train", truth.train}, {"val", truth.val}, {"test", truth.test}}) {
    for (const int64_t row : split.defined() ? split.to_vector<int64_t>() : Shape())
      parts[row] = name;
  }
  rows.last_names = {"label", "split"};
  rows.append_last = [&truth, parts, start = first, width = y.dim() == 1 ? 1 : y.size(1),
                      labels = y.to_vector<float>(),
                      names = names_of_outputs(truth, truth.num_classes())](std::string& text,
                                                                            int64_t row) {
    const Values own = Values(labels).subspan((start + row) * width, width);
    text += ',';
    if (truth.task == Task::MultiLabel) detail::append_csv_cell(text, chosen_among(names, own));
    if (truth.task == Task::Classification && own[0] >= 0)
      detail::append_csv_cell(text, names[static_cast<size_t>(own[0])]);
    for (size_t i = 0; truth.task == Task::Regression && i < own.size(); ++i)
      text.append(i > 0 ? "|" : "").append(std::isnan(own[i]) ? "" : fmt::to_string(own[i]));
    (text += ',') += parts[start + row];
  };
}

/// Calls `visit` with each few rows of `matrix`, on the CPU, and the number of the first.
void for_each_piece(const Tensor& matrix,
                    const std::function<void(int64_t first, const Tensor& piece)>& visit) {
  const NoGrad no_grad;
  const int64_t step = kValuesAPiece / std::max<int64_t>(matrix.size(1), 1) + 1;
  for (int64_t first = 0; first < matrix.size(0); first += step)
    visit(first, matrix.slice(0, first, std::min(first + step, matrix.size(0))).to(Device::cpu()));
}

/// `name_of` says what a row stands for.
void check_finite_rows(const Tensor& matrix, const std::filesystem::path& path,
                       const std::function<std::string(int64_t row)>& name_of) {
  for_each_piece(matrix, [&](int64_t first, const Tensor& piece) {
    const std::vector<float> values = piece.to_vector<float>();
    const auto bad =
        std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    if (bad == values.end()) return;
    const int64_t row = first + (bad - values.begin()) / matrix.size(1);
    fail(
        "the model gives {} for row {} ({}), so {} is not written: its weights are not finite, or "
        "the inputs are far larger than those that it was trained on",
        *bad, row, name_of(row), path.string());
  });
}

void check_finite_rows(const RowNames& rows, const Tensor& matrix,
                       const std::filesystem::path& path) {
  check_finite_rows(matrix, path, [&](int64_t row) {
    std::string name;
    rows.append(name, row);
    return fmt::format("{} {}", rows.subject, detail::in_quotes(name));
  });
}

/// A line for each row: its name, what `describe` makes of its values, and those values as `shown`
/// turns them. Both are optional.
void save_csv(const RowNames& rows, const Tensor& matrix, const std::filesystem::path& path,
              const std::function<Tensor(const Tensor&)>& shown = {},
              const std::function<std::string(Values)>& describe = {}) {
  detail::write_file_in_pieces(path, [&](const detail::Append& append) {
    std::string text;
    std::vector<detail::Scalar> header = rows.header;
    header.insert(header.end(), rows.last_names.begin(), rows.last_names.end());
    detail::append_csv_row(text, header);
    append(text);
    for_each_piece(matrix, [&](int64_t first, const Tensor& piece) {
      const std::vector<float> values = piece.to_vector<float>();
      const std::vector<float> cells = shown ? shown(piece).to_vector<float>() : values;
      const int64_t width = std::ssize(cells) / piece.size(0);
      text.clear();
      for (int64_t row = 0; row < piece.size(0); ++row) {
        rows.append(text, first + row);
        if (describe) {
          detail::append_csv_cell(
              text += ',', describe(Values(values).subspan(row * piece.size(1), piece.size(1))));
        }
        for (const float cell : Values(cells).subspan(row * width, width))
          fmt::format_to(std::back_inserter(text), ",{}", cell);
        if (rows.append_last) rows.append_last(text, first + row);
        text += '\n';
      }
      append(text);
    });
  });
}

void save_values(RowNames rows, const Tensor& values, const std::filesystem::path& path) {
  check_finite_rows(rows, values, path);
  if (detail::lowercase(path.extension().string()) == ".csv") {
    for (int64_t column = 0; column < values.size(1); ++column) rows.header.emplace_back(column);
    save_csv(rows, values, path);
    return;
  }
  detail::write_file_in_pieces(path, [&](const detail::Append& append) {
    append(detail::npy_header(values.shape()));
    for_each_piece(values, [&](int64_t /*first*/, const Tensor& piece) {
      const std::vector<float> floats = piece.to_vector<float>();
      append({reinterpret_cast<const char*>(floats.data()), floats.size() * sizeof(float)});
    });
  });
}

void append_attention(const Dataset& data, size_t layer, const Edges& attention,
                      const detail::Append& append) {
  const auto sources = attention.graph.sources().index().to_vector<int32_t>();
  const auto targets = attention.graph.targets().index().to_vector<int32_t>();
  const int64_t heads = attention.values.size(1);
  for_each_piece(attention.values, [&](int64_t first, const Tensor& piece) {
    const std::vector<float> weights = piece.to_vector<float>();
    std::string text;
    for (int64_t row = 0; row < piece.size(0); ++row) {
      std::string start = std::to_string(layer);
      for (const int32_t node : {sources[first + row], targets[first + row]})
        detail::append_csv_cell(start += ',', data.id(node));
      for (int64_t head = 0; head < heads; ++head)
        fmt::format_to(std::back_inserter(text), "{},{},{}\n", start, head,
                       weights[row * heads + head]);
    }
    append(text);
  });
}

}  // namespace

void save_predictions(const Dataset& data, const Tensor& all_outputs,
                      const std::filesystem::path& path, const PredictionOptions& options) {
  const std::optional<double> threshold = options.threshold;
  check_rows(all_outputs, detail::labelled_rows(data));
  RowNames rows = labelled_rows_of(data);
  const Tensor outputs =
      data.task == Task::Link ? all_outputs : of_labelled_type(data, all_outputs, rows);
  if (threshold && (data.task != Task::Classification || outputs.size(1) != 2))
    fail("a threshold is for a choice between two classes");
  check_finite_rows(rows, outputs, path);
  if (options.truth != nullptr) end_with_truth(*options.truth, outputs.size(0), rows);
  std::vector<detail::Scalar>& header = rows.header;
  if (data.task == Task::Link) {
    header.insert(header.end(), {"score", "probability"});
    save_csv(rows, outputs, path,
             [](const Tensor& scores) { return cat({scores, sigmoid(scores)}, 1); });
    return;
  }
  const int64_t width = outputs.size(1);
  const std::vector<std::string> names = names_of_outputs(data, width);
  const bool regresses = data.task == Task::Regression;
  if (!regresses || width == 1) header.emplace_back("prediction");
  for (int64_t i = 0; i < width && (!regresses || width > 1); ++i)
    header.emplace_back(fmt::format("{}_{}", regresses ? "prediction" : "p", names[i]));
  if (regresses) {
    save_csv(rows, outputs, path);
    return;
  }

  const bool has_one_class = data.task == Task::Classification;
  const auto probabilities = [&](const Tensor& logits) {
    return has_one_class ? softmax(logits, 1) : sigmoid(logits);
  };
  const auto prediction = [&](Values logits) {
    if (threshold)
      return names[1 / (1 + std::exp(double{logits[0]} - logits[1])) >= *threshold ? 1 : 0];
    return has_one_class ? names[std::ranges::max_element(logits) - logits.begin()]
                         : chosen_among(names, logits);
  };
  save_csv(rows, outputs, path, probabilities, prediction);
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

void save_recommendations(const Dataset& data, const Tensor& sources, const Tensor& targets,
                          const Tensor& scores, const std::filesystem::path& path) {
  check_rows(targets, {"source", sources.numel()});
  check_rows(scores, {"source", sources.numel()});
  const std::vector<int64_t> nodes = sources.to_vector<int64_t>();
  detail::write_file_in_pieces(path, [&](const detail::Append& append) {
    append("source,rank,target,score\n");
    for_each_piece(targets, [&](int64_t first, const Tensor& piece) {
      const std::vector<int64_t> chosen = piece.to_vector<int64_t>();
      const std::vector<float> values =
          scores.slice(0, first, first + piece.size(0)).to_vector<float>();
      std::string text;
      for (int64_t cell = 0; cell < piece.numel(); ++cell) {
        if (chosen[cell] < 0) continue;
        const auto [source, target] =
            detail::ids_of_pair(data, nodes[first + cell / piece.size(1)], chosen[cell]);
        detail::append_csv_cell(text, source);
        detail::append_csv_cell(text += fmt::format(",{},", cell % piece.size(1) + 1), target);
        text += fmt::format(",{}\n", values.at(cell));
      }
      append(text);
    });
  });
}

void save_attention(const Dataset& data, const std::vector<Edges>& layers,
                    const std::filesystem::path& path) {
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    const auto& [graph, weights] = layers[layer];
    if (graph.num_nodes() != data.num_nodes() || weights.dim() != 2 ||
        weights.size(0) != graph.num_edges()) {
      fail("cannot save attention of shape {} on {} nodes and {} edges, for data of {} nodes",
           to_string(weights.shape()), graph.num_nodes(), graph.num_edges(), data.num_nodes());
    }
    check_finite_rows(weights, path, [&](int64_t /*edge*/) {
      return fmt::format("the attention of layer {}", layer);
    });
  }
  detail::write_file_in_pieces(path, [&](const detail::Append& append) {
    append("layer,source,target,head,weight\n");
    for (size_t layer = 0; layer < layers.size(); ++layer)
      append_attention(data, layer, layers[layer], append);
  });
}

}  // namespace edgefuse
