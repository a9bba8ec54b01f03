#pragma once

#include <set>

#include <edgefuse/datasets/tables/edges/endpoints.h>
#include <edgefuse/datasets/tables/graph_tables.h>
#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse::detail {

/// The nodes of one type, numbered from 0.
struct TypeDraft {
  explicit TypeDraft(LoadOptions own) : options(std::move(own)) {}

  int64_t count() const { return draft.nodes.value_or(0); }

  LoadOptions options;
  GraphDraft draft{.options = options};
  bool is_labelled = false;  ///< In training, though these tables may have no labels.
  int64_t first = 0;         ///< Its first node among those of all types.
};

/// The edges of one type.
struct EdgeDraft {
  Endpoints ends;
  Tensor values;
  Encoding encoding;
  /// If so, its rows are also the nodes of a type, which has their values and labels.
  bool is_labelled = false;
  Tensor times, split;  ///< As Dataset::edge_time and edge_split.
};

struct TypedParts {
  std::map<std::string, TypeDraft> types;
  std::map<EdgeType, EdgeDraft> relations;
};

/// Makes one graph of them. See load_typed_graph().
Dataset join_types(TypedParts& drafts, const LoadOptions& options);

/// Typed tables, each read by itself.
class TypedDrafts : public TypedParts {
 public:
  TypedDrafts(const TypedTables& tables, const LoadOptions& options);

 private:
  /// The options for one table, which is called `name` in them. `model` is how it was read in
  /// training.
  LoadOptions options_for(const std::string& name, const std::string& text, bool is_of_edges,
                          const TableEncoding* model);
  void read_nodes(const std::string& type, const std::filesystem::path& file);
  /// Whether a table of edges has times even if no option names its column.
  bool goes_by_time() const;
  void read_edges(const EdgeType& type, const std::filesystem::path& file);
  /// Of the numbers `rows`, it removes those of any rows that it drops.
  Endpoints read_ends(const EdgeType& type, Columns& columns, const GraphDraft& draft,
                      std::vector<int64_t>& rows);
  void add_rows_as_nodes(const std::string& type, const Columns& columns, const GraphDraft& rows);
  void check_labels_and_columns() const;

  const LoadOptions& options_;
  std::set<std::string> columns_met_;
  std::map<bool, std::string> time_columns_;
};

}  // namespace edgefuse::detail
