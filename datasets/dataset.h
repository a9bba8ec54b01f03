#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <edgefuse/core/graph/membership.h>
#include <edgefuse/datasets/load_options.h>

namespace edgefuse {

/// Where the features of a data set on the GPU lie.
enum class FeatureStore : uint8_t {
  Device,  ///< In the GPU's memory, which is fastest if they fit.
  Pinned,  ///< In the host's memory, which kernels read over the bus.
  Host,    ///< Where they were, mapped or not. Only sampled training and select() can use them.
};

/// A graph, or many side by side, with features and any labels: of its nodes, its graphs or pairs
/// of nodes. Copies share their data.
struct Dataset {
  std::string name;  ///< For messages and reports.
  Tensor x;          ///< [nodes, features], float32.
  Graph graph;       ///< Its edges are in the order of edge_weight and edge_attr.
  /// For classification [nodes] of int64, negative where there is no label; else [nodes, outputs]
  /// of float32, NaN where there is none. Undefined if there are no labels.
  Tensor y;
  /// Ascending rows of labels(), int64. Empty if there is no such split.
  Tensor train, val, test;
  /// Decides the form of the labels, and the loss and metrics that suit them.
  Task task = Task::Classification;
  Tensor edge_weight;  ///< [edges], or undefined.
  Tensor edge_attr;    ///< [edges, features], or undefined.
  /// For a set of many graphs, laid side by side: each node's graph, and a label for each graph.
  Membership batch;
  Tensor graph_y;
  /// For Task::Link: [2, pairs] of nodes, int64. y then has a row for each, of 1 or 0.
  Tensor pairs;

  /// Each node's id in the user's files. Null if those are just the numbers from 0. Where sources
  /// and targets have ids of their own, each begins with its column's name: "movieId:1".
  std::shared_ptr<const std::vector<std::string>> ids;
  /// Of the classes, or of the columns of y. Empty if those are just the numbers from 0.
  std::vector<std::string> class_names;
  /// The options that would read other files as this was read. A checkpoint keeps them.
  LoadOptions preprocessing{.normalize_features = false, .scale_features = false};

  /// [nodes] and [edges] of float64, NaN where there is none; dates are days since 1970. Or
  /// undefined.
  Tensor node_time, edge_time;
  /// [edges] of int64, or undefined: for link_task(), 0, 1 or 2 to train, validate or test on,
  /// or 3.
  Tensor edge_split;
  /// As `ids`, for the graphs of a set.
  std::shared_ptr<const std::vector<std::string>> graph_ids;

  /// The sizes of x, which must be defined.
  int64_t num_nodes() const { return x.size(0); }
  int64_t num_features() const { return x.size(1); }
  /// Whether what is to be predicted is graph_y.
  bool labels_graphs() const { return !y.defined() && graph_y.defined(); }
  /// Whether each node is to be judged only by what is no later than itself.
  bool is_timed() const { return node_time.defined() && task != Task::Link && !labels_graphs(); }
  /// What the splits index: y, or else graph_y.
  const Tensor& labels() const { return labels_graphs() ? graph_y : y; }
  /// The outputs that a model needs: the classes, or the columns of y; 0 without labels. It reads
  /// the labels, so it waits for the device.
  int64_t num_classes() const;
  /// What the user's files call a node: its entry of `ids`, or else its number.
  std::string id(int64_t node) const { return ids ? (*ids)[node] : std::to_string(node); }
  /// That of the graph and the labels. x may lie elsewhere: see FeatureStore.
  Device device() const { return graph.device(); }

  /// A copy with every tensor on `target`, but for x, which goes where `features` says.
  Dataset to(Device target, FeatureStore features = FeatureStore::Device) const;
};

/// The counts that describe a data set.
struct DatasetSummary {
  int64_t nodes = 0;                     ///< Of all its graphs together.
  int64_t edges = 0;                     ///< Directed, with loops and duplicates.
  int64_t features = 0;                  ///< Of each node.
  int64_t classes = 0;                   ///< 0 for regression, and without labels.
  int64_t train = 0, val = 0, test = 0;  ///< The nodes, graphs or pairs in each split.
  int64_t isolated = 0;                  ///< Nodes with no edge to or from another node.
  int64_t self_loops = 0;                ///< Each counts, duplicates too.
  int64_t duplicate_edges = 0;  ///< Edges that repeat an earlier one, in the same direction.

  /// Edges with no edge back, duplicates not counted. An undirected graph has none.
  int64_t one_way_edges = 0;

  bool operator==(const DatasetSummary&) const = default;
};

/// What `edgefuse info` prints. It sorts a copy of the edges on the host.
DatasetSummary summarize(const Dataset& data);

}  // namespace edgefuse
