#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse {

/// A kind of edge, as in {"user", "rates", "movie"}.
struct EdgeType {
  std::string source, relation, target;

  auto operator<=>(const EdgeType&) const = default;
};

/// As in "user:rates:movie".
std::string to_string(const EdgeType& type);

namespace detail {
/// None unless the text has three parts.
std::optional<EdgeType> edge_type_named(std::string_view text);
/// The same edges the other way: with "rev_" before the relation, or without it if it is there.
EdgeType reverse_of(const EdgeType& type);
}  // namespace detail

/// A tensor for each type of node, as PyG's x_dict; and one for each type of edge.
using HeteroFeatures = std::map<std::string, Tensor>;
using HeteroEdgeValues = std::map<EdgeType, Tensor>;

/// Several types of nodes, each numbered from 0, and a Graph for each type of edge between them.
/// Copies share their data.
class HeteroGraph {
 public:
  HeteroGraph() = default;
  /// Each edge_index is [2, edges]. Edges between two types make a bipartite Graph.
  HeteroGraph(const HeteroEdgeValues& edge_index, const std::map<std::string, Size>& num_nodes);
  /// Throws unless they agree on the number of nodes of each type.
  explicit HeteroGraph(std::map<EdgeType, Graph> relations);

  const std::map<EdgeType, Graph>& relations() const { return relations_; }
  /// Throws if there is no such type.
  const Graph& operator[](const EdgeType& type) const;
  /// In alphabetical order.
  std::vector<EdgeType> edge_types() const;

  /// Adds {target, "rev_" + relation, source} for each relation that lacks it.
  HeteroGraph with_reverses() const;
  HeteroGraph to(Device device) const;

  /// Softmax among all the in-edges of each node, whatever their types.
  HeteroEdgeValues softmax(const HeteroEdgeValues& scores) const;

 private:
  std::map<EdgeType, Graph> relations_;
};

}  // namespace edgefuse
