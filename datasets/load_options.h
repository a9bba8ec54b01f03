#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace edgefuse {

/// What labels mean, and so what a model's outputs do.
enum class Task : uint8_t {
  Classification,  ///< One class of several.
  MultiLabel,      ///< Any number of them.
  Regression,      ///< One number or more.
  Link,            ///< Whether two nodes are linked. link_task() makes such data.
};

/// "classification", "multilabel", "regression" or "link".
std::string to_string(Task task);

/// The order of day, month and year in a date such as 01/02/03.
enum class DateOrder : uint8_t { DayFirst, MonthFirst, YearFirst };

/// What becomes of an edge that names a node which the table of nodes lacks.
enum class UnknownEnds : uint8_t {
  Refuse,  ///< It is an error.
  Drop,    ///< The edge is left out.
  Add,     ///< The node is added, as if its row were empty.
};

/// When loading gives the features of with_id_features(), for a LightGCN.
enum class IdFeatures : uint8_t {
  Never,
  /// Where there are no features, and no node is both a source and a target.
  ForUsersAndItems,
  Always,
};

/// What the columns of tables are. Each is named in any letter case, or by its number from 1. Those
/// left empty are found by their usual names.
struct TableOptions {
  /// With "none", the ids are the rows' numbers from 0.
  std::string id;
  /// An edge's two ends. If empty, the columns' names or values must show them.
  std::string source, target;
  /// With "none", there is no such column. Of masks with several splits, `split` is a number
  /// from 1.
  std::string weight, split;
  /// Several make the task multi-label or regression. Or a file: a table of ids and
  /// labels, or beside nodes that are an array, a list.
  std::vector<std::string> label;
  /// If empty, all the columns that have no other use; with "none", none.
  std::vector<std::string> features, edge_features;
  /// Of either table: columns to leave out, and numbers that name categories.
  std::vector<std::string> ignore, categorical;
  /// Whether the table begins with names. If unset, it is told from the cells.
  std::optional<bool> node_header, edge_header;
  /// '.' or ',', for numbers such as "1,234" in a file that does not show which it uses.
  char decimal = 0;
  /// The label that marks a node as unlabelled, such as "-1" or "unknown". With "none", every
  /// value is a class. If empty, labels that leave this open are refused.
  std::string unlabelled;
  /// Whether sources and targets have ids of their own, so that user 1 is not movie 1. If unset,
  /// the columns' names or values must show it.
  std::optional<bool> bipartite;
  /// For a column whose dates do not show it.
  std::optional<DateOrder> date_order;
  /// For edges beside a table of nodes.
  UnknownEnds unknown_ends = UnknownEnds::Refuse;
  /// Of any table, one each: when a row came to be. Splits then go by time. With any, or with
  /// labels on edges, a column of dates among edges need not be named. With "none", none counts.
  std::vector<std::string> time;
  /// Which of many graphs a row belongs to, or "none".
  std::string graph;
};

/// How a column became features: one for each category; or if it has none, (value − shift) / scale.
struct ColumnEncoding {
  std::string name;                     ///< As in the header, or the column's number from 1.
  std::vector<std::string> categories;  ///< In the order of their features.
  double shift = 0, scale = 1;          ///< The mean and deviation, if it was scaled.
  double fill = 0;                      ///< The value of an empty cell.
  /// For a column of vectors, which has an encoding for each element: its place from 0. Else −1.
  int64_t element = -1;
  bool is_date = false;  ///< The value is then in days since 1970.
  /// How the dates were written, if that mattered. It settles later tables that leave it open.
  std::optional<DateOrder> date_order;

  bool operator==(const ColumnEncoding&) const = default;
};

/// What a column is, other than a feature.
struct ColumnRole {
  std::string name;  ///< As in the header, or the column's number from 1.
  std::string role;  ///< Such as "id", "label", "source", or "left out" and the reason.

  bool operator==(const ColumnRole&) const = default;
};

/// What reading one of several typed tables decided.
struct TableEncoding {
  std::string name;  ///< Such as "user", or "user:buys:item".
  std::vector<ColumnEncoding> columns;
  std::vector<ColumnRole> roles;
  std::string weight;
  bool is_labelled = false;

  bool operator==(const TableEncoding&) const = default;
};

/// What reading a model's tables decided, so that others can be read alike.
struct Encoding {
  /// There are no node columns if the features were an array, or degrees.
  std::vector<ColumnEncoding> nodes, edges;
  std::string weight;                ///< The column of edge weights, or "".
  std::vector<std::string> classes;  ///< In the order of the model's outputs.
  /// With `nodes` and `edges`, these name every column of the two tables.
  std::vector<ColumnRole> node_roles, edge_roles;
  /// Empty, or what sources and targets are called if each have ids of their own. Dataset::ids
  /// then begin with these names, as in "userId:1" and "movieId:1".
  std::vector<std::string> sides;
  /// For typed tables, in the place of the columns and roles above.
  std::vector<TableEncoding> node_types, edge_types;

  bool operator==(const Encoding&) const = default;
};

/// How files become a Dataset, which keeps what was decided as its `preprocessing`.
struct LoadOptions {
  /// Where to look for named data sets. If empty, EDGEFUSE_DATA.
  std::filesystem::path data_dir;
  /// Scales each row of features to sum to 1. If unset, on for names and off for files.
  std::optional<bool> normalize_features;
  /// Adds the reverse of each edge that lacks one.
  bool undirected = false;
  /// If unset, it is told from the labels.
  std::optional<Task> task;
  /// For nodes and edges that come as tables.
  TableOptions columns;
  /// Gives a table's numeric columns mean 0 and deviation 1, unless they lie within [−1, 1] or rows
  /// are to be normalised.
  bool scale_features = true;
  /// For labelled tables with no split column: the shares for training, validation and testing.
  std::array<double, 3> split{0.6, 0.2, 0.2};
  uint64_t split_seed = 0;  ///< Fixes which nodes get into which share.
  /// Leaves the features of an HDF5 file on disk, to be read as they are needed. The file must not
  /// be changed in place meanwhile.
  bool map_features = false;
  /// If set, tables are encoded so, and need no labels.
  std::optional<Encoding> encoding;
  /// The features are log(1 + degree), in and out. Loading sets it for data that has none.
  bool has_degree_features = false;
  /// The format version of the checkpoint or graph file that these options came from. Data is read
  /// by that version's rules, so that a stored model goes on getting the features it was trained
  /// on.
  int version = 2;
  IdFeatures id_features = IdFeatures::Never;
  /// If set, the one feature is each node's place among these ids, or −1.
  std::shared_ptr<const std::vector<std::string>> known_ids;
  /// Puts log(1 + degree), in and out, after the other features.
  bool add_degrees = false;
  /// For typed tables: gives each type of edge a reverse type.
  bool reverse_relations = true;
  /// link_task() sets it if every edge joins two sides, such as users and items.
  bool has_two_sides = false;
  /// For timed data: for each layer, how many of a node's latest edges the model reads.
  std::vector<int64_t> fanout;
};

}  // namespace edgefuse
