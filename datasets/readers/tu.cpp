// NAME_A.txt lists the edges of all graphs, between nodes that are numbered from 1 throughout.

#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/text/number_table.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEdgeFile = "_A.txt";
constexpr int64_t kMostLabelValues = 100'000;

/// The path of its files, up to the underscore.
std::optional<std::string> stem_in(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& place : {folder, folder / "raw"}) {
    for (const auto& entry : fs::directory_iterator(place, ignored)) {
      const std::string file = entry.path();
      if (file.ends_with(kEdgeFile) && !entry.path().filename().string().starts_with('.'))
        return file.substr(0, file.size() - kEdgeFile.size());
    }
  }
  return std::nullopt;
}

fs::path file_of(const std::string& stem, const std::string& part) {
  return fmt::format("{}_{}.txt", stem, part);
}

Tensor read_part(const std::string& stem, const std::string& part, DType dtype,
                 std::optional<int64_t> rows = {}) {
  const fs::path file = file_of(stem, part);
  if (!is_file(file)) return {};
  Tensor table = read_number_table(file, dtype, rows);
  if (rows && table.size(0) != rows)
    fail("{} has {} rows, but should have {}", file.filename().string(), table.size(0), *rows);
  return table;
}

// As in PyG: the attributes, then each column of labels one-hot, from its least value.
Tensor features_of(const std::string& stem, const std::string& kind, int64_t rows, int version) {
  std::vector<Tensor> parts;
  if (const Tensor attributes = read_part(stem, kind + "_attributes", DType::Float32, rows);
      attributes.defined())
    parts.push_back(attributes);
  const Tensor labels = read_part(stem, kind + "_labels", DType::Int64, rows);
  for (int64_t column = 0; labels.defined() && column < labels.size(1); ++column) {
    const Tensor values = labels.select(1, column);
    if (values.max(0).item() - values.min(0).item() >= kMostLabelValues)
      fail("its {} labels span over {} values", kind, kMostLabelValues);
    const Tensor places = values - values.min(0);
    const std::vector<int64_t> each = places.to_vector<int64_t>();
    const std::set<int64_t> used(each.begin(), each.end());
    const int64_t span = *used.rbegin() + 1;
    if (version > 1 && !is_dense_numbering(span, std::ssize(used))) {
      fail("its {} labels span {} values, far too many for the {} that occur: number them from 0",
           kind, span, used.size());
    }
    parts.push_back(eq(places.unsqueeze(1), arange(span)).to(DType::Float32));
  }
  return parts.empty() ? Tensor() : cat(parts, 1);
}

void read_graph_labels(const std::string& stem, int64_t graphs, Dataset& data) {
  if (const Tensor targets = read_part(stem, "graph_attributes", DType::Float32, graphs);
      targets.defined()) {
    data.graph_y = as_labels({targets}, graphs, Task::Regression, data);
  } else if (const Tensor labels = read_part(stem, "graph_labels", DType::Int64, graphs);
             labels.defined()) {
    Array names;
    for (const int64_t label : labels.to_vector<int64_t>())
      names.texts.push_back(std::to_string(label));
    data.graph_y = labels.size(1) > 1 ? as_labels({labels}, graphs, {}, data)
                                      : as_labels(names, graphs, {}, data);
  }
}

}  // namespace

std::vector<fs::path> tu_files(const fs::path& folder) {
  const std::optional<std::string> stem = stem_in(folder);
  if (!stem) return {};
  std::vector files{file_of(*stem, "A"), file_of(*stem, "graph_indicator")};
  for (const std::string kind : {"node", "edge", "graph"})
    files.insert(files.end(),
                 {file_of(*stem, kind + "_attributes"), file_of(*stem, kind + "_labels")});
  return files;
}

std::optional<Dataset> read_tu(const fs::path& folder, const LoadOptions& options) {
  const std::optional<std::string> stem = stem_in(folder);
  if (!stem) return std::nullopt;
  const Tensor indicator = read_part(*stem, "graph_indicator", DType::Int64);
  if (!indicator.defined() || indicator.size(1) != 1)
    fail("it needs {}_graph_indicator.txt, with a number on each line", *stem);
  const int64_t nodes = indicator.size(0);
  const Tensor ends = read_part(*stem, "A", DType::Int64).transpose();
  if (ends.size(0) != 2) fail("{}{} must have two numbers on each line", *stem, kEdgeFile);
  for (const auto& [numbers, what] : {std::pair{indicator.flatten(), "the graph of node"},
                                      {ends.select(0, 0), "the source of edge"},
                                      {ends.select(0, 1), "the target of edge"}}) {
    require(
        (numbers >= 1) & (numbers <= nodes), numbers,
        fmt::format("{} {{position}}, counted from 0, is {{value}}, outside [1, {}]", what, nodes));
  }

  const auto graphs = indicator.flatten().max(0).item<int64_t>();
  Dataset data = dataset_read_by(options);
  data.graph = Graph(ends - 1, nodes);
  data.batch = {indicator.flatten() - 1, graphs};
  require(eq(data.graph.src(indicator.flatten()), data.graph.dst(indicator.flatten())),
          ends.select(0, 0), "edge {position}, from node {value}, joins two graphs");
  if (const Tensor x = features_of(*stem, "node", nodes, options.version); x.defined())
    data.x = as_features(x);
  if (const Tensor attr = features_of(*stem, "edge", ends.size(1), options.version); attr.defined())
    data.edge_attr = as_edge_features(attr, ends.size(1));
  // The format has no mark for a graph with no label, and many sets have a class -1.
  std::string& unlabelled = data.preprocessing.columns.unlabelled;
  if (unlabelled.empty()) unlabelled = "none";
  read_graph_labels(*stem, graphs, data);
  unlabelled = options.columns.unlabelled;
  return data;
}

}  // namespace edgefuse::detail
