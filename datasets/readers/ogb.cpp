#include <algorithm>
#include <cmath>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/ogb_folder.h>
#include <edgefuse/datasets/readers/readers.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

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

/// [2, edges], with each graph's nodes numbered from 0.
Tensor read_edge_list(const ogb::Folder& set, const Tensor& edge_counts) {
  Tensor edges = set.read(ogb::kEdgeList, DType::Int64);
  if (!edges.defined() || edges.dim() != 2) fail("it has no edge.csv.gz");
  if (!set.is_archived(ogb::kEdgeList)) edges = edges.transpose();
  if (edges.numel() > 0 && edges.size(0) != 2)
    fail("each edge must have two nodes, but has {}", edges.size(0));
  if (edge_counts.defined() && edge_counts.sum().item<int64_t>() != edges.size(1)) {
    fail("num-edge-list counts {} edges, but there are {}: is a file cut short?",
         edge_counts.sum().item<int64_t>(), edges.size(1));
  }
  return edges;
}

void read_graphs(const ogb::Folder& set, const Tensor& node_counts, Dataset& data) {
  const Tensor edge_counts = set.read(ogb::kEdgeCounts, DType::Int64);
  Tensor edges = read_edge_list(set, edge_counts);
  const auto nodes = node_counts.sum().item<int64_t>();
  uint64_t bytes = fs::file_size(set.file(ogb::kEdgeList));
  if (set.has(ogb::kNodeFeatures)) bytes += fs::file_size(set.file(ogb::kNodeFeatures));
  concerning("num-node-list", [&] {
    check_count_for_bytes(nodes, "nodes", bytes);
    check_count_for_bytes(node_counts.numel(), "graphs", bytes);
  });
  if (const Tensor x = set.read(ogb::kNodeFeatures, DType::Float32); x.defined()) {
    concerning("node-feat", [&] {
      data.x = as_features(x);
      check_count_for_bytes(data.num_features(), "features", bytes);
    });
  }
  if (data.x.defined() ? data.num_nodes() != nodes : nodes < 1) {
    fail("num-node-list counts {} nodes, which its {} do not bear out", nodes,
         data.x.defined() ? "features" : "edges");
  }
  if (node_counts.numel() > 1) {
    data.batch = {owners(node_counts, nodes, "num-node-list"), node_counts.numel()};
    edges = joined_edges(edges, edge_counts, node_counts);
  }
  data.graph = concerning("edge", [&] { return as_graph(edges, nodes); });
}

void read_edge_values(const ogb::Folder& set, const ogb::Part& part,
                      Tensor (*interpret)(const Tensor&, int64_t), int64_t edges, Tensor& values) {
  if (const Tensor found = set.read(part, DType::Float32); found.defined())
    values = concerning(part.table, [&] { return interpret(found, edges); });
}

void read_labels_and_split(const ogb::Folder& set, std::optional<Task> task, Dataset& data) {
  Tensor labels = set.read(ogb::kNodeLabels, DType::Float32, data.graph.num_nodes());
  if (labels.defined()) {
    data.y = ogb::labels_from(labels, data.graph.num_nodes(), task, data);
  } else if (data.batch.defined() && set.has(ogb::kGraphLabels)) {
    labels = set.read(ogb::kGraphLabels, DType::Float32, data.batch.num_graphs());
    data.graph_y = ogb::labels_from(labels, data.batch.num_graphs(), task, data);
  }
  const std::vector<fs::path> schemes = set.split_schemes();
  if (schemes.empty()) return;
  if (labels.defined()) {
    if (schemes.size() > 1) warn(fmt::format("of several splits, using {}", schemes[0].string()));
    ogb::read_split(schemes[0], data, labels);
  } else if (const fs::path train = schemes[0] / "train.pt", all = schemes[0] / "split_dict.pt";
             is_file(train) || is_file(all)) {
    warn(
        fmt::format("the split of links in {} is not read", (is_file(all) ? all : train).string()));
  }
}

}  // namespace

Tensor ogb::labels_from(const Tensor& array, int64_t rows, std::optional<Task> task,
                        Dataset& data) {
  const auto has_a_fraction = [](double label) { return label > std::floor(label); };
  if (!task && std::ranges::any_of(array.to_vector<double>(), has_a_fraction))
    task = Task::Regression;
  return concerning("its labels", [&] { return as_labels({array}, rows, task, data); });
}

std::vector<fs::path> ogb_files(const fs::path& folder) {
  const ogb::Folder set(folder);
  std::vector<fs::path> files;
  if (set.has_several_node_types()) {
    std::error_code ignored;
    for (const fs::path& top : {set.raw(), set.root() / "split"}) {
      for (const auto& entry : fs::recursive_directory_iterator(top, ignored))
        files.push_back(entry.path());
    }
  }
  if (!set.has(ogb::kNodeCounts)) return files;
  for (const ogb::Part& part :
       {ogb::kNodeCounts, ogb::kEdgeCounts, ogb::kEdgeList, ogb::kNodeFeatures, ogb::kEdgeFeatures,
        ogb::kEdgeWeights, ogb::kNodeLabels, ogb::kGraphLabels})
    files.push_back(set.file(part));
  for (const fs::path& scheme : set.split_schemes())
    std::ranges::copy(ogb::split_files(scheme), std::back_inserter(files));
  return files;
}

std::optional<Dataset> read_ogb(const fs::path& folder, const fs::path& given,
                                const LoadOptions& options) {
  const ogb::Folder set(folder);
  if (set.has_several_node_types()) return ogb::read_typed(set, options);
  const Tensor node_counts = set.read(ogb::kNodeCounts, DType::Int64);
  if (!node_counts.defined()) return std::nullopt;

  Dataset data = dataset_read_by(options);
  read_graphs(set, node_counts, data);
  const int64_t edges = data.graph.num_edges();
  read_edge_values(set, ogb::kEdgeFeatures, as_edge_features, edges, data.edge_attr);
  if (options.version > 1) {  // Version 1 took the files as they are.
    read_edge_values(set, ogb::kEdgeWeights, as_edge_weights, edges, data.edge_weight);
    ogb::apply_conventions(set, given, data);
  }
  read_labels_and_split(set, options.task, data);
  return data;
}

}  // namespace edgefuse::detail
