#pragma once

#include <optional>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse {

/// Which graph each node is in, where many lie side by side: PyG's `batch`. Copies share their
/// data, and a compiled function takes one as it does a Graph.
class Membership {
 public:
  /// All nodes are in one graph.
  Membership() = default;
  /// Node i is in the graph index[i]. The index need not be sorted, and a graph may be empty.
  Membership(const Tensor& index, const Size& num_graphs);

  /// False for the default.
  bool defined() const { return graph_.has_value(); }
  /// Empty graphs count.
  int64_t num_graphs() const { return graph_ ? graph_->num_targets() : 1; }
  /// The bipartite graph whose edge i leads from node i to its graph. Throws for the default.
  const Graph& graph() const;
  /// Read-only, int32. Throws for the default.
  const Tensor& index() const { return graph().targets().index(); }
  /// Maps the rows of x to their graphs, also for the default.
  Relation relation(const Tensor& x) const;
  Membership to(Device device) const;

  // Node values to their graphs. A graph that the index never names gets 0.
  Tensor reduce(const Tensor& x, Aggregation aggregation) const;
  Tensor sum(const Tensor& x) const { return reduce(x, Aggregation::Sum); }
  Tensor mean(const Tensor& x) const { return reduce(x, Aggregation::Mean); }
  Tensor max(const Tensor& x) const { return reduce(x, Aggregation::Max); }
  /// Softmax among the nodes of each graph.
  Tensor softmax(const Tensor& scores) const;
  /// Graph values to their nodes; or for the default, to one row that broadcasts.
  Tensor spread(const Tensor& values) const;

 private:
  friend struct detail::Unchecked;
  const Graph& for_nodes(const Tensor& x) const;

  std::optional<Graph> graph_;
};

}  // namespace edgefuse
