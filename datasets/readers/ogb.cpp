#include <algorithm>
#include <array>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/number_table.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/readers.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

/// A table of raw/; or in the largest sets, an array of an archive there.
struct Part {
  const char* table;
  const char* archive;
  const char* array;
};

constexpr Part kNodeCounts{"num-node-list", "data.npz", "num_nodes_list"};
constexpr Part kEdgeCounts{"num-edge-list", "data.npz", "num_edges_list"};
constexpr Part kEdgeList{"edge", "data.npz", "edge_index"};
constexpr Part kNodeFeatures{"node-feat", "data.npz", "node_feat"};
constexpr Part kEdgeFeatures{"edge-feat", "data.npz", "edge_feat"};
constexpr Part kNodeLabels{"node-label", "node-label.npz", "node_label"};
constexpr Part kGraphLabels{"graph-label", "graph-label.npz", "graph_label"};

constexpr std::array kSplitTables{std::pair{"train", &Dataset::train},
                                  std::pair{"valid", &Dataset::val},
                                  std::pair{"test", &Dataset::test}};

/// Empty if there is no such file, gzipped or not.
fs::path csv_file(const fs::path& stem) {
  for (const char* extension : {".csv.gz", ".csv"}) {
    if (fs::path file = stem.string() + extension; is_file(file)) return file;
  }
  return {};
}

/// A set's folder, from that or its raw/.
class OgbFolder {
 public:
  explicit OgbFolder(const fs::path& folder)
      : root_(fs::is_directory(folder / "raw") ? folder : folder / ".."),
        raw_(root_ == folder ? folder / "raw" : folder) {}

  bool has_several_node_types() const { return fs::is_directory(raw_ / "relations"); }
  bool is_archived(const Part& part) const { return is_file(raw_ / part.archive); }

  fs::path file(const Part& part) const {
    return is_archived(part) ? raw_ / part.archive : csv_file(raw_ / part.table);
  }

  bool has(const Part& part) const {
    if (!is_archived(part)) return !file(part).empty();
    return concerning(part.archive, [&] { return ArraySet::of_npz(file(part)).has(part.array); });
  }

  /// Undefined if the set lacks it.
  Tensor read(const Part& part, DType dtype) const {
    if (!has(part)) return {};
    if (!is_archived(part)) return read_number_table(file(part), dtype);
    return concerning(part.archive, [&] {
      return ArraySet::of_npz(file(part)).read(part.array, [&](const Array& found) {
        return found.numbers().to(dtype);
      });
    });
  }

  std::vector<fs::path> split_schemes() const {
    std::vector<fs::path> schemes;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(root_ / "split", ignored)) {
      if (entry.is_directory()) schemes.push_back(entry.path());
    }
    return schemes;
  }

 private:
  fs::path root_, raw_;
};

/// For each of `total` things, the graph that it belongs to, given how many each graph has.
Tensor owners(const Tensor& counts, int64_t total, const char* file) {
  std::vector<int64_t> graphs;
  const std::vector<int64_t> sizes = counts.to_vector<int64_t>();
  for (int64_t graph = 0;
       graph < std::ssize(sizes) && sizes[graph] >= 0 && sizes[graph] <= total - std::ssize(graphs);
       ++graph) {
    graphs.resize(graphs.size() + sizes[graph], graph);
  }
  if (std::ssize(graphs) != total || counts.sum().item<int64_t>() != total)
    fail("the counts in {} do not add up to {}", file, total);
  return tensor(graphs);
}

// Each graph numbers its own nodes from 0.
Tensor joined_edges(const Tensor& edges, const Tensor& edge_counts, const Tensor& node_counts) {
  if (!edge_counts.defined() || edge_counts.numel() != node_counts.numel())
    fail("num-edge-list must have a row for each graph");
  std::vector<int64_t> firsts = node_counts.to_vector<int64_t>();
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), int64_t{0});
  const Tensor graphs = owners(edge_counts, edges.size(1), "num-edge-list");
  require((edges.min(0) >= 0) & (edges.max(0) < node_counts.flatten().rows(graphs)), graphs,
          "edge {position} leaves its graph, number {value}");
  return edges + tensor(firsts).rows(graphs);
}

void read_split(const std::vector<fs::path>& schemes, Dataset& data) {
  if (schemes.empty()) return;
  const fs::path scheme = std::ranges::min(schemes);
  if (schemes.size() > 1) warn(fmt::format("of several splits, using {}", scheme.string()));
  const int64_t rows = labelled_rows(data).second;
  for (const auto& [name, split] : kSplitTables) {
    const fs::path file = csv_file(scheme / name);
    if (file.empty()) continue;
    const Tensor listed = read_number_table(file, DType::Int64);
    data.*split = concerning(fmt::format("the split {}", name), [&] {
      return as_split(scatter(ones({listed.numel()}), listed.flatten(), rows, Aggregation::Max),
                      data);
    });
  }
}

Tensor as_ogb_labels(const Tensor& array, int64_t rows, std::optional<Task> task, Dataset& data) {
  if (!task &&
      (ne(array, array.to(DType::Int64)) & eq(array, array)).to(DType::Int64).sum().item() > 0)
    task = Task::Regression;
  return concerning("its labels", [&] { return as_labels({array}, rows, task, data); });
}

}  // namespace

std::vector<fs::path> ogb_files(const fs::path& folder) {
  const OgbFolder set(folder);
  if (!set.has(kNodeCounts)) return {};
  std::vector<fs::path> files;
  for (const Part& part : {kNodeCounts, kEdgeCounts, kEdgeList, kNodeFeatures, kEdgeFeatures,
                           kNodeLabels, kGraphLabels})
    files.push_back(set.file(part));
  for (const fs::path& scheme : set.split_schemes()) {
    for (const auto& [name, split] : kSplitTables) files.push_back(csv_file(scheme / name));
  }
  return files;
}

std::optional<Dataset> read_ogb(const fs::path& folder, std::optional<Task> task) {
  const OgbFolder set(folder);
  if (set.has_several_node_types())
    fail("it has several types of node, which edgefuse does not support");
  const Tensor node_counts = set.read(kNodeCounts, DType::Int64);
  if (!node_counts.defined()) return std::nullopt;
  Tensor edges = set.read(kEdgeList, DType::Int64);
  if (!edges.defined() || edges.dim() != 2) fail("it has no edge.csv.gz");
  if (!set.is_archived(kEdgeList)) edges = edges.transpose();
  if (edges.numel() > 0 && edges.size(0) != 2)
    fail("each edge must have two nodes, but has {}", edges.size(0));
  const Tensor edge_counts = set.read(kEdgeCounts, DType::Int64);
  if (edge_counts.defined() && edge_counts.sum().item<int64_t>() != edges.size(1)) {
    fail("num-edge-list counts {} edges, but there are {}: is a file cut short?",
         edge_counts.sum().item<int64_t>(), edges.size(1));
  }

  Dataset data;
  const Tensor x = set.read(kNodeFeatures, DType::Float32);
  if (x.defined()) data.x = concerning("node-feat", [&] { return as_features(x); });
  const auto nodes = node_counts.sum().item<int64_t>();
  constexpr int64_t kMostNodesAnEdge = 1000;
  if (x.defined() ? data.num_nodes() != nodes
                  : nodes < 1 || nodes / kMostNodesAnEdge > edges.numel()) {
    fail("num-node-list counts {} nodes, which its {} do not bear out", nodes,
         x.defined() ? "features" : "edges");
  }
  if (node_counts.numel() > 1) {
    data.batch = {owners(node_counts, nodes, "num-node-list"), node_counts.numel()};
    edges = joined_edges(edges, edge_counts, node_counts);
  }
  data.graph = concerning("edge", [&] { return as_graph(edges, nodes); });
  if (const Tensor attr = set.read(kEdgeFeatures, DType::Float32); attr.defined()) {
    data.edge_attr =
        concerning("edge-feat", [&] { return as_edge_features(attr, data.graph.num_edges()); });
  }
  if (const Tensor y = set.read(kNodeLabels, DType::Float32); y.defined()) {
    data.y = as_ogb_labels(y, nodes, task, data);
  } else if (const Tensor of_graphs = set.read(kGraphLabels, DType::Float32);
             of_graphs.defined() && data.batch.defined()) {
    data.graph_y = as_ogb_labels(of_graphs, node_counts.numel(), task, data);
  }
  if (data.labels().defined()) read_split(set.split_schemes(), data);
  return data;
}

}  // namespace edgefuse::detail
