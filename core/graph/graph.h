#pragma once

#include <functional>
#include <memory>
#include <string>

#include <edgefuse/core/graph/relation.h>

namespace edgefuse {

struct Edges;

/// Immutable directed edges; duplicates are kept. Copies share their data. Every tensor of edge
/// values has one row an edge, in the order that the edges were given.
class Graph {
 public:
  /// No nodes and no edges.
  Graph();
  /// `edge_index` is [2, edges] of integers: sources, then targets.
  Graph(const Tensor& edge_index, const Size& num_nodes);
  /// A bipartite graph: sources and targets are different sets of nodes.
  Graph(const Tensor& edge_index, const Size& num_sources, const Size& num_targets);

  /// Throws for a bipartite graph.
  int64_t num_nodes() const;
  // Unless it is bipartite, both are num_nodes().
  int64_t num_sources() const;
  int64_t num_targets() const;
  int64_t num_edges() const;
  /// Whether there are no edges. Unlike num_edges(), it lets a compiled function's count vary above
  /// 0.
  bool empty() const;
  /// Whether it was built with two node counts, even equal ones.
  bool bipartite() const;
  Device device() const;

  /// [2, edges], int64.
  Tensor edge_index() const;
  // Each edge's endpoints, for gather() and the segment functions.
  const Relation& sources() const;
  const Relation& targets() const;
  /// On another device, a new graph that derives everything anew.
  Graph to(Device device) const;

  // Node values to edge values: for each edge, the row of its source, or of its target.
  Tensor src(const Tensor& x) const;
  Tensor dst(const Tensor& x) const;

  // Edge values to their targets. A node with no in-edges gets 0.
  Tensor sum(const Tensor& messages) const;
  Tensor mean(const Tensor& messages) const;
  Tensor max(const Tensor& messages) const;
  Tensor min(const Tensor& messages) const;
  /// One of those four.
  Tensor reduce(const Tensor& messages, Aggregation aggregation) const;

  /// Softmax among the in-edges of each node.
  Tensor softmax(const Tensor& scores) const;

  /// sum(weight * src(x)), with no tensor of messages even in eager mode. `weight` is [edges], or
  /// [edges, heads] for x of [sources, heads, channels]. Without one, edges weigh 1.
  Tensor aggregate(const Tensor& x, const Tensor& weight = {}) const;

  /// What derivation(*this, settings...) gives: Edges, such as these with self loops, or weights.
  /// It runs once for each graph and `key`, eagerly and with no history, and may read values.
  /// Those that it gives are read-only.
  template <class Derivation, class... Values>
  Edges derive(const std::string& key, Derivation derivation, Values... settings) const;

  /// The same, for a derivation that reads no value or count. Where a compiled function's graph
  /// varies, it is traced and fused with the rest.
  template <class Derivation, class... Values>
  Edges derive_fusible(const std::string& key, Derivation derivation, Values... settings) const;

  /// Whether both are copies of one graph.
  bool is(const Graph& other) const { return state_ == other.state_; }

 private:
  friend struct detail::Unchecked;
  struct State;
  Graph(const Tensor& edge_index, const Size& num_sources, const Size& num_targets, bool bipartite);
  Graph(Relation sources, Relation targets, bool bipartite);

  Edges derived(const std::string& key, const std::function<Edges(const Graph&)>& derivation,
                bool fusible) const;

  std::shared_ptr<State> state_;
};

/// A graph with weights or features on its edges. `values` may be undefined, for none.
struct Edges {
  Graph graph;
  Tensor values;
};

template <class Derivation, class... Values>
Edges Graph::derive(const std::string& key, Derivation derivation, Values... settings) const {
  static_assert(std::is_pointer_v<Derivation> || std::is_empty_v<Derivation>,
                "a derivation is kept for later graphs, so it must capture nothing: pass settings");
  return derived(key, [=](const Graph& graph) { return derivation(graph, settings...); }, false);
}

template <class Derivation, class... Values>
Edges Graph::derive_fusible(const std::string& key, Derivation derivation,
                            Values... settings) const {
  return derived(key, [=](const Graph& graph) { return derivation(graph, settings...); }, true);
}

}  // namespace edgefuse
