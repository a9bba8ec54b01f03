#pragma once

#include <filesystem>

#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// A table for each type of edge, and for those types of nodes that have features or labels.
struct TypedTables {
  std::map<std::string, std::filesystem::path> nodes;
  std::map<EdgeType, std::filesystem::path> edges;
};

/// Loads them as one graph, as PyG's to_homogeneous() makes it. Nodes go type by type, with ids
/// such as "user:7". Features say which type a node or an edge has, and then each type has columns
/// of its own. If the labels are in a table of edges, each of its rows becomes a node between its
/// two ends, of a type named as the relation is.
///
/// A column in the options is meant for each table that has it; "user.age" or "buys.price" for one.
Dataset load_typed_graph(const TypedTables& tables, const LoadOptions& options = {});

/// The first node of a type in such data, and the one after its last.
std::pair<int64_t, int64_t> nodes_of_type(const Dataset& data, const std::string& type);

namespace detail {

/// As nodes_of_type(), for the type that has the labels; or if there is none, all the nodes.
std::pair<int64_t, int64_t> labelled_type_or_all(const Dataset& data);

inline bool is_typed(const Dataset& data) {
  return data.preprocessing.encoding && !data.preprocessing.encoding->node_types.empty();
}

}  // namespace detail
}  // namespace edgefuse
