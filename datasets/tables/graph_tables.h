#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>
#include <edgefuse/datasets/tables/node_ids.h>

namespace edgefuse::detail {

/// What a column such as graph_id says of the nodes.
struct GraphColumn {
  std::string name;
  NodeIds ids;
  std::vector<int32_t> of_nodes;
  /// Whether nodes of two graphs have one id, so that their ids now begin with their graph's.
  bool has_local_ids = false;
};

/// A graph that is being read from a file of nodes and one of edges.
struct GraphDraft {
  const LoadOptions& options;
  Dataset data;
  std::optional<int64_t> nodes;  ///< Once that is known.
  std::optional<NodeIds> ids;    ///< Unless nodes go by their numbers.
  std::string nodes_file;
  Encoding encoding;
  bool has_split = false;
  /// The edges that the file itself calls undirected. Empty if there are none.
  std::vector<bool> undirected;
  /// Those of the columns that may be in either table, and that one has had.
  std::set<std::string> columns_met;
  std::optional<GraphColumn> graphs;
  /// A column of times that are dates, under true, and one of times that are numbers.
  std::map<bool, std::string> time_columns;

  /// Takes a table as text.
  Columns open(const std::string& file, std::string text, TableHints hints);
};

/// Each fills its part of the draft. Errors leave it to the caller to name the file.
void read_node_table(const std::string& file, std::string text, GraphDraft& draft);
void read_edge_table(const std::string& file, std::string text, GraphDraft& draft);
/// Reads only the two ends, as pairs of the draft's nodes.
void read_pair_table(const std::string& file, std::string text, GraphDraft& draft);
/// Ids and labels, and perhaps a split; or one column, with a row for each node.
void read_label_table(const std::string& file, std::string text, GraphDraft& draft);

// The first and last steps of read_edge_table().
/// The result has no columns if the file is empty.
Columns open_edges(const std::string& file, std::string text, GraphDraft& draft);
/// Reads the weights and the features from the columns that are still free.
void read_edge_values(Columns& columns, GraphDraft& draft);

/// Whether any cell is one of the plain names `usual`, or a column that the user named.
bool has_a_name(const Row& row, const std::vector<std::string_view>& usual,
                const std::vector<std::string>& named);

}  // namespace edgefuse::detail
